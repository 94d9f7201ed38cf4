/* Threads that define functions and replace code all the time, while they are sampled into
 * segments. */
#include "machine_code.h"
#include "recording.h"
#include "support/scratch.h"

#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>

enum { THREADS = 3, SEGMENTS = 4 };

static uint8_t *page;
static atomic_bool is_over;
static atomic_bool has_failed;

AS_WRITTEN static void compute(uintptr_t steps, uintptr_t unused)
{
    (void)unused;
    WORK_LOOP(steps);
}

/* The script function and the code of each turn have the same number, and each thread its own code.
 */
static void *churn(void *place)
{
    for (unsigned turn = 0; !is_over; turn++) {
        char name[16];
        snprintf(name, sizeof name, "TURN_%u", turn % 2);
        const prof_script_function *function;
        struct prof_jit_code code = emit(place, (enum prof_jit_step)(turn % 3), name);
        if (prof_script_define(name, "churn", turn % 500, &function) != 0 ||
            prof_jit_add(&code) != 0) {
            has_failed = true;
        }
        prof_script_push(function, PROF_HERE);
        function_at(place)(compute, 100000, 0);
        prof_script_pop();
        if (prof_jit_remove(place) != 0) {
            has_failed = true;
        }
    }
    return NULL;
}

TEST(every_segment_has_the_right_names)
{
    page = map_code_page();
    struct prof_options options = {.size = sizeof options, .hz = 1000, .stop_timeout_ms = 60000};
    prof_recording *recording;
    assert_int_equal(prof_start_directory("churned", &options, NULL, &recording), 0);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        threads[i] = spawn(churn, page + i * CODE_ROOM);
    }
    for (int i = 0; i < SEGMENTS; i++) {
        usleep(400000); /* in all, long enough for removed ranges to be freed */
        assert_int_equal(i + 1 < SEGMENTS ? prof_rotate(recording) : prof_stop(recording), 0);
    }
    is_over = true;
    for (size_t i = 0; i < THREADS; i++) {
        join(threads[i]);
    }
    assert_false(has_failed);

    glob_t segments;
    assert_int_equal(glob("churned/*.log", 0, NULL, &segments), 0);
    assert_int_equal(segments.gl_pathc, SEGMENTS);
    for (size_t i = 0; i < SEGMENTS; i++) {
        measure(segments.gl_pathv[i]);
        double right = seconds_in("*;churn;TURN_0;TURN_0;compute") +
                       seconds_in("*;churn;TURN_1;TURN_1;compute");
        assert_true(right > 0);
        assert_between(seconds_in("*;compute"), right - 1e-9, right + 1e-9);
    }
    globfree(&segments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_segment_has_the_right_names),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
