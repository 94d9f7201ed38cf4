/* What differs between kernels, C libraries and libunwinds. tests/platforms/run runs this on each;
 * here the differences are staged. */
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <prof/prof.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOSTS TEST_BINARY_DIR "/hosts/programs/"
#define RECORD PROF_PROGRAM " record -o log "
#define WITH_UNFIT_LIBUNWIND "LD_LIBRARY_PATH=" TEST_BINARY_DIR "/unfit "

DEFINE_WORK(compute)

static int begin(uint32_t hz, uint32_t flags)
{
    int fd = create_log("log");
    struct prof_options options = {sizeof options, .hz = hz, .flags = flags};
    assert_int_equal(prof_enable(fd, &options), 0);
    return fd;
}

static const struct measured *end(int fd)
{
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    return measure("log");
}

TEST(the_default_rate_needs_no_perf_events_and_is_reached)
{
    int fd = begin(0, 0);
    compute(600);
    const struct measured *log = end(fd);
    const struct prof_recording_info *info = prof_reader_recording(log->reader, 0);
    double tick_hz = 1e9 / (double)info->tick_ns;
    assert_int_equal(info->hz, tick_hz < 250 ? (int)tick_hz : 250);
    assert_lacks(log->notes, "perf events");
    double reached = (double)log->totals.samples / ((double)log->totals.cpu_ns / 1e9);
    assert_between(reached, 0.5 * info->hz, 2 * info->hz); /* a busy machine shortens time slices */
}

TEST(every_thread_hears_of_a_setuid)
{
    int fd = begin(0, 0);
    alarm(120); /* it would spin for ever */
    assert_int_equal(setuid(getuid()), 0);
    alarm(0);
    end(fd);
}

static void *compute_a_while(void *unused)
{
    compute(600);
    return unused;
}

static pthread_t main_thread;

static void *outlive_main(void *fd)
{
    join(main_thread);
    join(spawn(compute_a_while, NULL));
    _exit(prof_disable((int)(intptr_t)fd) != 0);
}

static int leave_main_early(void)
{
    main_thread = pthread_self();
    spawn(outlive_main, (void *)(intptr_t)begin(0, 0));
    return (int)syscall(SYS_exit, 0); /* pthread_exit would need the real _dl_find_object */
}

TEST(a_thread_that_starts_after_main_has_ended_is_found)
{
    run_ok(TEST_BINARY_DIR "/platform_test leave-main-early");
    assert_lacks(measure("log")->notes, "/proc");
    assert_has_stack("*;compute_a_while;compute*");
}

static _Atomic uintptr_t slow_code;
static _Atomic double slow_seconds;

/* The handler asks this about code from dlopen. It stands in for whatever could make walks slow. */
int find_object(void *address, void *answer) __asm__("_dl_find_object");
int find_object(void *address, void *answer)
{
    (void)answer;
    if (slow_code && (uintptr_t)address - slow_code < 256) {
        double start = thread_seconds();
        while (thread_seconds() < start + 0.02) {
        }
        slow_seconds = slow_seconds + thread_seconds() - start;
    }
    return -1;
}

TEST(slow_walks_are_held_to_a_share_of_the_thread)
{
    void *plugin = dlopen(HOSTS "plugin_a.so", RTLD_NOW);
    require(plugin);
    int (*work)(void) = (int (*)(void))dlsym(plugin, "hot_plugin_a");
    int fd = begin(0, 0);
    slow_code = (uintptr_t)work;
    double start = thread_seconds();
    while (thread_seconds() < start + 1.2) {
        for (int i = 0; i < 20; i++) {
            work();
        }
    }
    double spent = thread_seconds() - start;
    slow_code = 0;
    compute(600);
    const struct measured *log = end(fd);
    assert_between(slow_seconds, 0.01, spent / 4 + 0.2);
    assert_true((double)log->totals.loss_ns[PROF_LOSS_THROTTLED] / 1e9 > spent / 4);
    assert_has_stack("*;compute*");
}

static void *wait_in_poll(void *fd)
{
    while (poll(&(struct pollfd){*(int *)fd, POLLIN, 0}, 1, -1) < 0) {
    }
    return NULL;
}

static void *wait_in_read(void *fd)
{
    char byte;
    while (read(*(int *)fd, &byte, 1) < 0) {
    }
    return NULL;
}

/* glibc's function jumps to its helper. */
static void *wait_in_join(void *thread)
{
    require(pthread_join(*(pthread_t *)thread, NULL) == 0);
    return NULL;
}

static bool has_every_wait(const char *stacks)
{
    return strstr(stacks, "in_poll;") && strstr(stacks, "in_read;") && strstr(stacks, "in_join;");
}

TEST(a_wait_ends_in_the_function_that_was_called)
{
    if (access("/proc/thread-self/syscall", R_OK) != 0) {
        skip_because("/proc does not show where threads wait");
    }
    int ends[2];
    require(pipe(ends) == 0);
    pthread_t reader = spawn(wait_in_read, ends);
    pthread_t threads[] = {spawn(wait_in_poll, ends), spawn(wait_in_join, &reader)};
    const char *stacks = "";
    for (int i = 0; i < 100 && !has_every_wait(stacks); i++) {
        int fd = begin(0, PROF_WALL);
        usleep(50000);
        end(fd);
        stacks = run_ok(PROF_PROGRAM " export --format folded --wall log");
    }
    assert_contains(stacks, ";wait_in_poll;poll ");
    assert_contains(stacks, ";wait_in_read;read ");
    if (!strstr(stacks, ";wait_in_join;__pthread_")) { /* an old libpthread names its helpers */
        assert_contains(stacks, ";wait_in_join;pthread_join ");
    }
    close(ends[1]);
    join(threads[0]);
    join(threads[1]);
}

/* The personality makes uname give a release of 2.6. */
TEST(an_old_kernel_interrupts_nothing_and_its_own_time_is_unsampled)
{
    if (personality(UNAME26) < 0) {
        skip_because("this kernel cannot pass for an older one");
    }
    run_ok(RECORD HOSTS "no_eintr 0.3");
    double charged =
        run(RECORD "dd if=/dev/zero of=/dev/null bs=4k count=600000 status=none")->cpu_seconds;
    personality(PER_LINUX);
    const struct measured *log = measure("log");
    assert_contains(log->notes, "EINTR");
    assert_true(log->totals.loss_ns[PROF_LOSS_IN_KERNEL] > 0);
    assert_true(log->totals.cpu_ns > 0);
    assert_between(log->seconds, 0.7 * charged, charged + 0.024);
}

TEST(an_unfit_libunwind_is_named_and_the_program_runs)
{
    const struct command_result *result = run(WITH_UNFIT_LIBUNWIND RECORD HOSTS "known_split 0.05");
    assert_contains(result->out, "ok ");
    assert_contains(result->err, "/unfit/libunwind-");
    result = run(WITH_UNFIT_LIBUNWIND PROF_PROGRAM " doctor");
    assert_int_equal(result->status, 1);
    assert_contains(result->out, "/unfit/libunwind-");
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "leave-main-early") == 0) {
        return leave_main_early();
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_rate_needs_no_perf_events_and_is_reached),
        cmocka_unit_test(every_thread_hears_of_a_setuid),
        cmocka_unit_test(a_thread_that_starts_after_main_has_ended_is_found),
        cmocka_unit_test(slow_walks_are_held_to_a_share_of_the_thread),
        cmocka_unit_test(a_wait_ends_in_the_function_that_was_called),
        cmocka_unit_test(an_old_kernel_interrupts_nothing_and_its_own_time_is_unsampled),
        cmocka_unit_test(an_unfit_libunwind_is_named_and_the_program_runs),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
