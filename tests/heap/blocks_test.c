/* The recorder's side of heap profiles, through the calls for arenas. They never touch a block, so
 * any number will do for its address. */
#include "base/exponential.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <prof/prof.h>
#include <prof/reader.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

enum { SIZE = 1000 };

static void allocate(uintptr_t first, uintptr_t count, size_t size)
{
    for (uintptr_t i = first; i < first + count; i++) {
        prof_heap_allocated((const void *)(16 * (i + 1)), size);
    }
}

static void release(uintptr_t first, uintptr_t count)
{
    for (uintptr_t i = first; i < first + count; i++) {
        prof_heap_freed((const void *)(16 * (i + 1)));
    }
}

static struct prof_options heap_options(uint64_t interval)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_HEAP;
    options.heap_interval = interval;
    return options;
}

static int begin(const char *path, uint64_t interval)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    struct prof_options options = heap_options(interval);
    assert_int_equal(prof_enable(fd, &options), 0);
    return fd;
}

static void end(int fd)
{
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
}

/* `label` may be NULL. */
static struct prof_totals read_totals(const char *path, unsigned metric, const char *label)
{
    prof_reader *reader;
    prof_profile *profile;
    require(prof_reader_open(path, metric, &reader) == 0);
    require(!label || prof_reader_filter(reader, PROF_FILTER_LABEL, label) == 0);
    require(prof_profile_load(reader, NULL, &profile) == 0);
    struct prof_totals totals = *prof_profile_totals(profile);
    assert_int_equal(prof_reader_summarize(reader)->warnings, 0);
    prof_profile_free(profile);
    prof_reader_close(reader);
    return totals;
}

static uint64_t live_bytes(const char *path)
{
    return read_totals(path, PROF_READ_LIVE, NULL).weight_ns;
}

TEST(the_distribution_agrees_with_libm)
{
    for (uint64_t bits = 1; bits < UINT64_MAX / 3; bits = 3 * bits + 2) {
        double x = -log((double)bits / 0x1p64);
        assert_between(exponential_of_random(bits) / x, 1 - 1e-9, 1 + 1e-9);
        assert_between(exponential_below(x) / -expm1(-x), 1 - 1e-9, 1 + 1e-9);
        assert_between(exponential_below(x / 1e9) / -expm1(-x / 1e9), 1 - 1e-9, 1 + 1e-9);
    }
}

/* Each bound is five standard errors wide. tests/bench/heap measures both more closely. */
TEST(estimates_have_no_bias_and_their_errors_are_true)
{
    enum { RUNS = 200, SMALL = 100000, LARGE = 100, INTERVAL = 1 << 16 };
    const double truths[] = {40.0 * SMALL + 50000.0 * LARGE, SMALL + LARGE};
    const unsigned flags[] = {PROF_READ_LIVE, PROF_READ_ALLOCATIONS};
    double sums[2] = {0};
    int held[2] = {0};
    for (int run = 0; run < RUNS; run++) {
        int fd = begin("a.log", INTERVAL);
        for (uintptr_t i = 0; i < LARGE; i++) {
            allocate(i * (SMALL / LARGE), SMALL / LARGE, 40);
            allocate(SMALL + i, 1, 50000);
        }
        end(fd);
        for (size_t i = 0; i < 2; i++) {
            struct prof_totals totals = read_totals("a.log", flags[i], NULL);
            sums[i] += (double)totals.weight_ns;
            held[i] +=
                fabs((double)totals.weight_ns - truths[i]) <= 1.96 * sqrt(totals.weight_variance);
        }
    }
    assert_between(sums[0] / RUNS / truths[0], 0.975, 1.025);
    assert_between(sums[1] / RUNS / truths[1], 0.955, 1.045);
    assert_between(held[0], 0.86 * RUNS, RUNS - 1);
    assert_between(held[1], 0.86 * RUNS, RUNS - 1);
}

TEST(overlapping_recordings_share_their_blocks_and_earlier_ones_are_unknown)
{
    allocate(0, 10, SIZE);
    int first = begin("a.log", 1);
    allocate(10, 20, SIZE);
    release(0, 15);
    int second = begin("b.log", 1);
    allocate(30, 4, SIZE);
    end(first);
    release(15, 2);
    end(second);
    assert_int_equal(live_bytes("a.log"), 19 * SIZE);
    assert_int_equal(live_bytes("b.log"), 17 * SIZE);
    assert_int_equal(read_totals("b.log", PROF_READ_ALLOCATED, NULL).weight_ns, 4 * SIZE);
    run_ok("cat b.log a.log >both.log");
    assert_int_equal(live_bytes("both.log"), 17 * SIZE);
    assert_int_equal(read_totals("both.log", PROF_READ_ALLOCATED, NULL).weight_ns, 24 * SIZE);

    /* Frees are not watched between recordings, so nothing may be left from these. */
    end(begin("c.log", 1));
    assert_int_equal(live_bytes("c.log"), 0);
}

TEST(a_paused_thread_allocates_unseen_but_its_frees_count)
{
    int fd = begin("a.log", 1);
    allocate(0, 3, SIZE);
    prof_thread_pause();
    allocate(3, 3, SIZE);
    release(0, 1);
    prof_thread_resume();
    end(fd);
    assert_int_equal(live_bytes("a.log"), 2 * SIZE);
}

enum { THREADS = 4, BLOCKS_EACH = 5000 };
static _Atomic uintptr_t handler_blocks;
static _Atomic(const void *) handed_over;

static void allocate_in_handler(int number)
{
    (void)number;
    uintptr_t block = THREADS * BLOCKS_EACH + handler_blocks++;
    allocate(block, 1, SIZE);
    release(block, 1);
}

static void *pass_blocks_on(void *first)
{
    for (uintptr_t i = 1; i <= BLOCKS_EACH; i++) {
        const void *block = (const void *)(16 * ((uintptr_t)first + i));
        errno = EDOM;
        prof_heap_allocated(block, SIZE);
        prof_heap_freed(atomic_exchange(&handed_over, block));
        if (errno != EDOM) {
            abort();
        }
    }
    return NULL;
}

TEST(no_free_is_lost_between_threads_or_in_a_signal_handler)
{
    int fd = begin("a.log", 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = allocate_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    pthread_t threads[THREADS];
    for (uintptr_t i = 1; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, pass_blocks_on, (void *)(i * BLOCKS_EACH));
    }
    pass_blocks_on(NULL);
    for (size_t i = 1; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_IGN);
    prof_heap_freed(handed_over);
    prof_flush(); /* so that the output has room for the end */
    end(fd);
    struct prof_totals totals = read_totals("a.log", PROF_READ_LIVE, NULL);
    assert_int_equal(totals.live_bytes, 0);
    uintptr_t least = handler_blocks;
#ifdef __SANITIZE_THREAD__
    least = 0; /* it puts a handler off, perhaps into a call of ours, where nothing is sampled */
#endif
    assert_between(totals.allocated_bytes, (THREADS * BLOCKS_EACH + least) * SIZE,
                   (THREADS * BLOCKS_EACH + handler_blocks) * SIZE);
}

TEST(the_last_segment_alone_shows_a_leak_with_its_label)
{
    struct prof_options options = heap_options(1);
    struct prof_directory_options bounds = PROF_DIRECTORY_OPTIONS_INIT;
    bounds.rotate_bytes = PROF_MIN_SEGMENT_BYTES; /* far less than a census */
    prof_recording *recording;
    require(prof_start_directory("segments", &options, &bounds, &recording) == 0);
    prof_label_set("route", "leaky");
    allocate(0, 500, SIZE);
    prof_label_set("route", "sound");
    allocate(500, 100, SIZE);
    prof_label_set("route", NULL);
    assert_int_equal(prof_rotate(recording), 0);
    release(500, 90);
    assert_int_equal(prof_rotate(recording), 0);
    assert_int_equal(prof_stop(recording), 0);
    run_ok("cp segments/$(ls segments | tail -n 1) last.log");
    struct prof_totals totals = read_totals("last.log", PROF_READ_LIVE, "route=leaky");
    assert_int_equal(totals.allocated_bytes, 0);
    assert_int_equal(totals.live_bytes, 500 * SIZE);
    assert_int_equal(live_bytes("last.log"), 510 * SIZE);
    assert_int_equal(live_bytes("segments"), 510 * SIZE);
    assert_between(atoi(run_ok("ls segments | wc -l")), 3, 12);
}

static void *copy_to_log(void *pipe_end)
{
    char bytes[4096];
    FILE *log = fopen("a.log", "w");
    for (ssize_t size; (size = read(*(int *)pipe_end, bytes, sizeof bytes)) > 0;) {
        fwrite(bytes, 1, (size_t)size, log);
    }
    fclose(log);
    return NULL;
}

TEST(frees_that_a_full_output_has_dropped_are_no_leak)
{
    enum { KEPT = 7, EARLY = 100, ROUNDS = 300, BATCH = 400 };
    int ends[2];
    struct prof_options options = heap_options(1);
    options.stop_timeout_ms = 60000;
    require(pipe(ends) == 0 && prof_enable(ends[1], &options) == 0);
    allocate(0, KEPT + EARLY, SIZE);
    for (int i = 0; i < ROUNDS; i++) { /* more than its queue holds */
        allocate(KEPT + EARLY, BATCH, SIZE);
        release(KEPT + EARLY, BATCH);
    }
    release(KEPT, EARLY);
    end(begin("b.log", 1)); /* by now the collector has passed the frees on */
    pthread_t reader;
    pthread_create(&reader, NULL, copy_to_log, &ends[0]);
    prof_flush();
    prof_flush();
    end(ends[1]);
    pthread_join(reader, NULL);
    close(ends[0]);
    struct prof_totals totals = read_totals("a.log", PROF_READ_LIVE, NULL);
    assert_true(totals.lost_bytes[PROF_LOSS_OUTPUT_FULL] > 0);
    assert_int_equal(totals.live_bytes, KEPT * SIZE);
    assert_int_equal(totals.allocated_bytes, (KEPT + EARLY + ROUNDS * BATCH) * SIZE);
}

TEST(a_full_table_is_reported)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip_because("a million samples take too long under a sanitizer");
#endif
    enum { BATCH = 20000 };
    int fd = open("/dev/null", O_WRONLY);
    struct prof_options options = heap_options(1);
    options.max_depth = 1;
    assert_int_equal(prof_enable(fd, &options), 0);
    /* On a busy machine some samples never reach the table, so it may take more. */
    uint64_t lost_bytes = 0;
    for (uintptr_t next = 0, more = 1 << 20; !lost_bytes && next < 1 << 23; more = 1 << 18) {
        allocate(next, more, SIZE);
        int last = begin("a.log", 1);
        allocate(next + more, BATCH, SIZE);
        end(last);
        next += more + BATCH;
        lost_bytes =
            read_totals("a.log", PROF_READ_ALLOCATED, NULL).lost_bytes[PROF_LOSS_NO_MEMORY];
    }
    end(fd);
    assert_true(lost_bytes > 0);
}

TEST(options_that_cannot_work_are_refused)
{
    struct prof_options options = heap_options(UINT64_C(2) * PROF_MAX_HEAP_INTERVAL);
    assert_int_equal(prof_enable(STDERR_FILENO, &options), -EINVAL);
    options = heap_options(0);
    options.flags |= PROF_THIS_THREAD;
    assert_int_equal(prof_enable(STDERR_FILENO, &options), -EINVAL);
    assert_contains(prof_last_error(), "--thread");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_distribution_agrees_with_libm),
        cmocka_unit_test(estimates_have_no_bias_and_their_errors_are_true),
        cmocka_unit_test(overlapping_recordings_share_their_blocks_and_earlier_ones_are_unknown),
        cmocka_unit_test(a_paused_thread_allocates_unseen_but_its_frees_count),
        cmocka_unit_test(no_free_is_lost_between_threads_or_in_a_signal_handler),
        cmocka_unit_test(the_last_segment_alone_shows_a_leak_with_its_label),
        cmocka_unit_test(frees_that_a_full_output_has_dropped_are_no_leak),
        cmocka_unit_test(a_full_table_is_reported),
        cmocka_unit_test(options_that_cannot_work_are_refused),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
