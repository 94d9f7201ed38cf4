/* Spans of this very process, held against its own clock and counts. */
#include "base/compare.h"
#include "spans/asking.h"
#include "support/measured.h"

#include <semaphore.h>
#include <sys/stat.h>

DEFINE_WORK(usual_work)
DEFINE_WORK(rare_work)

static void sleep_ms(uint64_t ms)
{
    struct timespec time = timespec_of_ns(ms * NS_PER_MS);
    while (nanosleep(&time, &time) != 0) {
    }
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Each pass is timed from inside and from outside, so the truth lies between at any load. */
TEST(figures_lie_between_the_programs_own_readings)
{
    enum { PASSES = 1000 };
    static uint64_t inside[PASSES];
    static uint64_t outside[PASSES];
    uint64_t totals[2] = {0};
    int log = begin_spans("a.log", 0);
    for (int i = 0; i < PASSES; i++) {
        uint64_t before = clock_now();
        prof_region_begin("request");
        uint64_t start = clock_now();
        usual_work(i % 50 ? 0.02 + i % 7 * 0.03 : 1 + i / 200.0);
        pass_through("parse", 3);
        totals[0] += inside[i] = clock_now() - start;
        prof_region_end();
        totals[1] += outside[i] = clock_now() - before;
    }
    end_spans(log);
    qsort(inside, PASSES, sizeof *inside, by_value);
    qsort(outside, PASSES, sizeof *outside, by_value);

    const char *json = regions_of("a.log");
    assert_int_equal(figure(json, "request", "count"), PASSES);
    assert_int_equal(figure(json, "parse", "count"), 3 * PASSES);
    assert_between(figure(json, "request", "total_ns"), 0.999 * totals[0], 1.001 * totals[1]);
    assert_between(figure(json, "request", "p50_ns"), 0.98 * inside[499], 1.02 * outside[499]);
    assert_between(figure(json, "request", "p99_ns"), 0.98 * inside[989], 1.02 * outside[989]);
    assert_between(figure(json, "request", "max_ns"), 0.98 * inside[999], 1.02 * outside[999]);
    uint64_t cpu_ns = figure(json, "request", "cpu_ns");
    assert_int_equal(cpu_ns, measure_only("a.log", PROF_FILTER_REGION, "request")->totals.cpu_ns);
}

enum { FLOOD = IS_SANITIZED ? 50000 : 2000000 };

static void *flood(void *unused)
{
    pass_through("tick", FLOOD);
    return unused;
}

TEST(a_flood_is_counted_whole_in_a_small_log)
{
    int log = begin_spans("a.log", 0);
    pthread_t threads[] = {spawn(flood, NULL), spawn(flood, NULL)};
    for (int i = 0; i < 5; i++) {
        assert_int_equal(prof_flush(), 0); /* harvests while they count */
    }
    join(threads[0]);
    join(threads[1]);
    end_spans(log);
    assert_int_equal(figure(regions_of("a.log"), "tick", "count"), 2 * FLOOD);
    struct stat status;
    require(stat("a.log", &status) == 0);
    assert_between(status.st_size, 1, 30000 + 100 * measure("a.log")->totals.samples);
}

static void *pass_briefly(void *unused)
{
    pass_through("brief", 7);
    return unused;
}

TEST(threads_that_come_and_go_unseen_are_counted)
{
    int log = begin_spans("a.log", 0);
    for (int i = 0; i < 200; i++) {
        join(spawn(pass_briefly, NULL));
    }
    end_spans(log);
    assert_int_equal(figure(regions_of("a.log"), "brief", "count"), 200 * 7);
}

static void *finish_job(void *context)
{
    prof_context *own = prof_context_switch(context);
    rare_work(60);
    prof_region_end();
    prof_context_switch(own);
    return NULL;
}

TEST(a_pass_follows_its_context_to_another_thread)
{
    int log = begin_spans("a.log", 0);
    prof_context *job;
    require(prof_context_copy(&job) == 0);
    uint64_t before = clock_now();
    prof_context_switch(job);
    prof_region_begin("job");
    prof_context_switch(NULL);
    sleep_ms(30);
    usual_work(40); /* meanwhile, and no part of it */
    join(spawn(finish_job, job));
    uint64_t elapsed_ns = clock_now() - before;
    prof_context_free(job);
    end_spans(log);
    const char *json = regions_of("a.log");
    assert_int_equal(figure(json, "job", "count"), 1);
    assert_between(figure(json, "job", "max_ns"), 30 * NS_PER_MS, elapsed_ns);
    assert_lacks(run_ok(PROF_PROGRAM " report --region job --slower-than 30ms a.log"),
                 "usual_work");
    assert_string_equal(
        run_ok(PROF_PROGRAM " export -f folded --region job a.log >all && " PROF_PROGRAM
                            " export -f folded --region job --slower-than 30ms a.log | diff all -"),
        "");
}

TEST(a_copy_shares_the_pass_and_does_not_count_it_again)
{
    int log = begin_spans("a.log", 0);
    prof_region_begin("request");
    prof_context *copies[2];
    require(prof_context_copy(&copies[0]) == 0 && prof_context_copy(&copies[1]) == 0);
    prof_context_switch(copies[0]);
    rare_work(100);
    prof_region_end();
    prof_context_switch(NULL);
    prof_context_free(copies[0]);
    prof_context_free(copies[1]);
    sleep_ms(20);
    prof_region_end();
    end_spans(log);
    const char *json = regions_of("a.log");
    assert_int_equal(figure(json, "request", "count"), 1);
    assert_int_equal(figure(json, "request", "unfinished"), 0);
    assert_contains(run_ok(PROF_PROGRAM " report --region request --slower-than 20ms a.log"),
                    "rare_work");
}

static sem_t has_begun;
static sem_t may_end;

static void *hang(void *unused)
{
    PROF_REGION("hung");
    sem_post(&has_begun);
    while (sem_wait(&may_end) != 0) {
    }
    return unused;
}

static void *end_within(void *unused)
{
    prof_region_begin("left open");
    return unused;
}

TEST(passes_that_cross_the_ends_are_shown_apart)
{
    sem_init(&has_begun, 0, 0);
    sem_init(&may_end, 0, 0);
    prof_region_begin("early");
    int log = begin_spans("a.log", PROF_WALL);
    prof_region_end();
    pthread_t thread = spawn(hang, NULL);
    while (sem_wait(&has_begun) != 0) {
    }
    join(spawn(end_within, NULL));
    prof_context *parked;
    require(prof_context_copy(&parked) == 0);
    prof_context_switch(parked);
    prof_region_begin("parked");
    prof_context_switch(NULL);
    sleep_ms(50);
    end_spans(log);
    sem_post(&may_end);
    join(thread);
    prof_context_free(parked);

    const char *json = regions_of("a.log");
    assert_int_equal(figure(json, "early", "began_earlier"), 1);
    assert_int_equal(figure(json, "early", "count"), 0);
    assert_int_equal(figure(json, "left open", "unfinished"), 1);
    assert_int_equal(figure(json, "parked", "unfinished"), 1);
    assert_int_equal(figure(json, "hung", "unfinished"), 1);
    assert_true(figure(json, "hung", "max_ns") >= 50 * NS_PER_MS);
    assert_contains(run_ok(PROF_PROGRAM " report --slowest 1 --region '[hp]*' a.log"),
                    "region hung; unfinished");
}

TEST(paused_time_is_no_part_of_a_pass)
{
    void (*const pauses[][2])(void) = {{prof_pause, prof_resume},
                                       {prof_thread_pause, prof_thread_resume}};
    for (size_t i = 0; i < COUNT_OF(pauses); i++) {
        int log = begin_spans("a.log", 0);
        uint64_t before = clock_now();
        prof_region_begin("around");
        sleep_ms(5);
        pauses[i][0]();
        uint64_t paused_at = clock_now();
        pass_through("within", 100);
        sleep_ms(40);
        uint64_t paused_ns = clock_now() - paused_at;
        pauses[i][1]();
        prof_region_end();
        uint64_t rest_ns = clock_now() - before - paused_ns;
        end_spans(log);
        const char *json = regions_of("a.log");
        assert_between(figure(json, "around", "total_ns"), 4.99 * NS_PER_MS, rest_ns + 2000);
        assert_lacks(json, "within");
    }
}

TEST(each_recording_counts_the_passes_that_end_in_it)
{
    pass_through("tick", 1);
    int outer = begin_spans("outer.log", 0);
    pass_through("tick", 10);
    int inner = begin_spans("inner.log", PROF_THIS_THREAD);
    pass_through("tick", 200);
    join(spawn(pass_briefly, NULL));
    end_spans(inner);
    pass_through("tick", 3000);
    end_spans(outer);
    assert_int_equal(figure(regions_of("inner.log"), "tick", "count"), 200);
    assert_lacks(regions_of("inner.log"), "brief");
    assert_int_equal(figure(regions_of("outer.log"), "tick", "count"), 3210);
    assert_int_equal(figure(regions_of("inner.log outer.log"), "tick", "count"), 3210);
}

TEST(a_pass_that_crosses_a_segment_counts_once_and_whole)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_SPANS;
    prof_recording *recording;
    require(prof_start_directory("segments", &options, NULL, &recording) == 0);
    pass_through("tick", 5);
    prof_region_begin("long");
    rare_work(60);
    sleep_ms(20);
    assert_int_equal(prof_rotate(recording), 0);
    assert_int_equal(figure(regions_of("segments/*.log"), "tick", "count"), 5);
    prof_region_end();
    assert_int_equal(prof_stop(recording), 0);
    const char *json = regions_of("segments");
    assert_int_equal(figure(json, "long", "count"), 1);
    assert_int_equal(figure(json, "long", "unfinished"), 0);
    assert_contains(run_ok(PROF_PROGRAM " report --region long --slower-than 20ms segments"),
                    "rare_work");
}

TEST(ever_new_names_meet_the_limit_and_still_count)
{
    int log = begin_spans("a.log", 0);
    for (int i = 0; i < 5000; i++) {
        char name[32];
        snprintf(name, sizeof name, "job %d", i);
        pass_through(name, 1);
    }
    end_spans(log);
    assert_int_equal(figure(regions_of("a.log"), "[other]", "count"), 5000 - 2048);
}

TEST(a_label_with_ever_new_values_leaves_the_others_usable)
{
    int log = begin_spans("a.log", 0);
    for (int i = 0; i < 6000; i++) {
        char id[32];
        snprintf(id, sizeof id, "%d", i);
        PROF_REGION("request");
        prof_label_set("id", id);
        prof_label_set("route", i % 3 ? "/cart" : "/search");
    }
    prof_label_set("id", NULL);
    prof_label_set("route", NULL);
    end_spans(log);
    const char *json = regions_of("--by label:route a.log");
    assert_int_equal(figure(json, "/cart", "count"), 4000);
    assert_int_equal(figure(json, "/search", "count"), 2000);
    assert_int_equal(figure(regions_of("--by label:id a.log"), "[other]", "count"), 6000 - 64);
}

TEST(what_comes_too_fast_to_keep_is_counted_and_spares_the_slowest)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_SPANS;
    options.span_threshold_us = 1;
    int log = create_log("a.log");
    require(prof_enable(log, &options) == 0);
    for (int i = 0; i < 20000; i++) {
        PROF_REGION("request");
        for (uint64_t start = clock_now(); clock_now() < start + 1100;) {
        }
    }
    require(prof_flush() == 0);
    prof_region_begin("request");
    prof_label_set("last", "yes");
    sleep_ms(20);
    prof_region_end();
    prof_label_set("last", NULL);
    end_spans(log);
    const char *json = regions_of("a.log");
    assert_int_equal(figure(json, "request", "count"), 20001);
    long dropped = strtol(strchr(strstr(json, "passes_not_kept"), ':') + 1, NULL, 10);
    long kept = strtol(run_ok(PROF_PROGRAM " dump a.log | grep -c '^span '"), NULL, 10);
    assert_true(dropped > 0);
    assert_int_equal(dropped + kept, 20001);
    assert_contains(run_ok(PROF_PROGRAM " report --slowest 1000 a.log"), "last=yes");
    assert_contains(run(PROF_PROGRAM " report --region request --slower-than 1us a.log")->err,
                    "came too fast");
}

TEST(a_recording_that_does_not_ask_gets_none)
{
    int plain = create_log("plain.log");
    require(prof_enable(plain, NULL) == 0);
    int log = begin_spans("a.log", 0);
    prof_region_begin("request");
    usual_work(40);
    prof_region_end();
    end_spans(log);
    end_spans(plain);
    assert_lacks(run_ok(PROF_PROGRAM " dump plain.log | grep -v '^begin\\|^ ' | cut -d' ' -f1,7-"),
                 "span ");
    assert_lacks(run_ok(PROF_PROGRAM " dump plain.log"), "span=");
    assert_contains(run(PROF_PROGRAM " report --regions plain.log")->err, "--spans");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_lie_between_the_programs_own_readings),
        cmocka_unit_test(a_flood_is_counted_whole_in_a_small_log),
        cmocka_unit_test(threads_that_come_and_go_unseen_are_counted),
        cmocka_unit_test(a_pass_follows_its_context_to_another_thread),
        cmocka_unit_test(a_copy_shares_the_pass_and_does_not_count_it_again),
        cmocka_unit_test(passes_that_cross_the_ends_are_shown_apart),
        cmocka_unit_test(paused_time_is_no_part_of_a_pass),
        cmocka_unit_test(each_recording_counts_the_passes_that_end_in_it),
        cmocka_unit_test(a_pass_that_crosses_a_segment_counts_once_and_whole),
        cmocka_unit_test(ever_new_names_meet_the_limit_and_still_count),
        cmocka_unit_test(a_label_with_ever_new_values_leaves_the_others_usable),
        cmocka_unit_test(what_comes_too_fast_to_keep_is_counted_and_spares_the_slowest),
        cmocka_unit_test(a_recording_that_does_not_ask_gets_none),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
