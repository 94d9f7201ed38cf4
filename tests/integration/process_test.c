/* Fork, exit, cancellation and death. */
#include "support/child.h"
#include "support/command.h"
#include "support/eventually.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <prof/prof.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

DEFINE_WORK(parent_work)
DEFINE_WORK(child_work)

static int parent_fd;
static prof_recording *parent_recording;
static atomic_bool is_finished;

static void record_in_child(void)
{
    child_requires(prof_disable(parent_fd) == -ENOENT);
    child_requires(prof_stop(parent_recording) == -ENOENT);
    child_requires(prof_enable(create_log("child"), NULL) == 0);
    child_work(80);
    exit(0); /* with no prof_disable */
}

static void *fork_from_thread(void *unused)
{
    prof_region_begin("before the fork");
    in_child(record_in_child);
    return unused;
}

TEST(a_child_inherits_nothing_and_can_record)
{
    parent_fd = create_log("parent");
    assert_int_equal(prof_enable(parent_fd, NULL), 0);
    assert_int_equal(prof_start(parent_fd, NULL, &parent_recording), 0);
    parent_work(50);
    in_child(record_in_child);
    const struct measured *log = measure("child");
    assert_int_equal(log->summary.warnings, 0);
    assert_int_equal(prof_reader_recording(log->reader, 0)->end_reason, PROF_END_EXIT);
    assert_has_stack("_start;*child_work*");
    assert_has_no_stack("*parent_work*");

    join(spawn(fork_from_thread, NULL));
    measure_only("child", PROF_FILTER_REGION, "before the fork");
    assert_has_stack("*fork_from_thread*child_work*");
    assert_has_no_stack("?truncated?*child_work*");

    assert_int_equal(prof_stop(parent_recording), 0);
    assert_int_equal(prof_disable(parent_fd), 0);
    close(parent_fd);
    log = measure("parent");
    assert_int_equal(log->summary.recordings, 2);
    assert_int_equal(log->summary.warnings, 0);
    assert_has_no_stack("*child_work*");
}

static void *cycle_until_finished(void *unused)
{
    while (!is_finished) {
        assert_int_equal(
            prof_enable(parent_fd, &(struct prof_options){sizeof(struct prof_options), .hz = 5000}),
            0);
        parent_work(0.3);
        assert_int_equal(prof_disable(parent_fd), 0);
    }
    return unused;
}

static void record_briefly(void)
{
    child_requires(prof_enable(parent_fd, NULL) == 0);
    child_work(4);
    child_requires(prof_disable(parent_fd) == 0);
}

TEST(a_fork_at_any_moment_never_deadlocks)
{
    parent_fd = create_log("log");
    pthread_t thread = spawn(cycle_until_finished, NULL);
    for (int i = 0; i < 150; i++) {
        in_child(record_briefly);
    }
    is_finished = true;
    join(thread);
    close(parent_fd);
    assert_int_equal(measure("log")->summary.warnings, 0);
    assert_has_stack("*child_work*");
}

static void *record_while_cancelled(void *results)
{
    pthread_cancel(pthread_self());
    ((int *)results)[0] = prof_enable(parent_fd, NULL);
    child_work(30);
    ((int *)results)[1] = prof_flush();
    ((int *)results)[2] = prof_disable(parent_fd);
    pthread_testcancel();
    ((int *)results)[0] = 1;
    return NULL;
}

TEST(no_call_is_a_cancellation_point)
{
    await_idle_library();
    parent_fd = create_log("log");
    int results[] = {1, 1, 1};
    join(spawn(record_while_cancelled, results));
    close(parent_fd);
    assert_true(results[0] == 0 && results[1] == 0 && results[2] == 0);
}

static void work_and_wait_to_be_killed(void)
{
    child_requires(prof_enable(create_log("killed"), NULL) == 0);
    parent_work(50);
    child_work(50);
    pause();
}

static bool has_all_the_work(void)
{
    return run("grep -q child_work killed")->status == 0 && measure("killed")->seconds > 0.07;
}

TEST(a_killed_host_keeps_what_it_never_flushed)
{
    pid_t child = start_child(work_and_wait_to_be_killed);
    eventually(has_all_the_work());
    kill(child, SIGKILL);
    int status;
    require(waitpid(child, &status, 0) > 0);
    assert_int_equal(WTERMSIG(status), SIGKILL);
    assert_true(has_all_the_work());
    assert_has_stack("*child_work*");
}

static void record_without_ever_yielding(void)
{
    cpu_set_t one_core;
    sched_getaffinity(0, sizeof one_core, &one_core);
    bool has_another_core = CPU_COUNT(&one_core) > 1;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    if (!has_another_core || sched_setaffinity(0, sizeof one_core, &one_core) != 0 ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0) {
        exit_skipped("this needs two cores and the right to run in real time");
    }
    child_requires(prof_enable(create_log("log"), NULL) == 0);
    child_work(500);
}

TEST(a_real_time_host_does_not_starve_the_collector)
{
    in_child(record_without_ever_yielding);
    measure("log");
    assert_has_stack("*child_work*");
}

static void *run_plugin(const char *path, const char *function)
{
    PROF_REGION(function);
    void *handle = dlopen(path, RTLD_NOW);
    require(handle);
    void *address = dlsym(handle, function);
    Dl_info module;
    require(dladdr(address, &module));
    assert_int_equal(((int (*)(void))address)(), function[strlen(function) - 1]);
    dlclose(handle);
    return module.dli_fbase;
}

TEST(a_plugin_never_gets_the_name_of_another_at_its_address)
{
    int fd = create_log("log");
    assert_int_equal(
        prof_enable(fd, &(struct prof_options){sizeof(struct prof_options), .hz = 5000}), 0);
    int reuses = 0;
    for (int i = 0; i < 500; i++) {
        void *a = run_plugin(TEST_BINARY_DIR "/hosts/programs/plugin_a.so", "hot_plugin_a");
        reuses += a == run_plugin(TEST_BINARY_DIR "/hosts/programs/plugin_b.so", "hot_plugin_b");
    }
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    assert_true(reuses > 0);
    measure_only("log", PROF_FILTER_REGION, "hot_plugin_a");
    assert_has_stack("_start;*;hot_plugin_a");
    assert_has_no_stack("*hot_plugin_b*");
    measure_only("log", PROF_FILTER_REGION, "hot_plugin_b");
    assert_has_stack("_start;*;hot_plugin_b");
    assert_has_no_stack("*hot_plugin_a*");
}

static volatile sig_atomic_t urgent_signals;

static void on_urgent(int number)
{
    (void)number;
    urgent_signals++;
}

static void share_the_signal(void)
{
    signal(SIGURG, on_urgent);
    int fd = create_log("log");
    child_requires(prof_enable(fd, NULL) == 0);
    child_work(50);
    raise(SIGURG);
    child_requires(prof_disable(fd) == 0);
    child_requires(urgent_signals == 1);
}

TEST(an_earlier_handler_gets_only_the_hosts_signals)
{
    in_child(share_the_signal);
    measure("log");
    assert_has_stack("*child_work*");
}

static pthread_mutex_t hosts_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_forking;

static void lock_for_fork(void)
{
    is_forking = true;
    pthread_mutex_lock(&hosts_lock);
}

static void unlock_after_fork(void)
{
    pthread_mutex_unlock(&hosts_lock);
}

/* Before the library's, so that fork takes this lock after ours, as it does those of malloc. */
static void add_fork_handlers(void)
{
    pthread_atfork(lock_for_fork, unlock_after_fork, unlock_after_fork);
}
__attribute__((section(".preinit_array"),
               used)) static void (*const at_start)(void) = add_fork_handlers;

static void do_nothing(void)
{
}

static void *fork_once(void *unused)
{
    in_child(do_nothing);
    return unused;
}

static void record_while_fork_waits(void)
{
    static const char code[16];
    struct prof_jit_code range = {.size = sizeof range, .start = code, .length = 16, .name = "f"};
    int fd = create_log("log");
    child_requires(prof_enable(fd, NULL) == 0);
    is_forking = false;
    pthread_mutex_lock(&hosts_lock);
    pthread_t forker = spawn(fork_once, NULL);
    while (!is_forking) {
        usleep(1000);
    }
    child_work(50);
    child_requires(prof_disable(fd) == 0);
    child_requires(prof_jit_add(&range) == 0 && prof_jit_remove(code) == 0);
    pthread_mutex_unlock(&hosts_lock);
    join(forker);
}

TEST(no_call_waits_for_a_fork_that_waits_for_the_caller)
{
    in_child(record_while_fork_waits);
    measure("log");
    assert_has_stack("*child_work*");
}

static char ranges[64];

static int add_range(size_t i)
{
    return prof_jit_add(&(struct prof_jit_code){
        .size = sizeof(struct prof_jit_code), .start = ranges + i, .length = 1, .name = "f"});
}

static void *replace_ranges(void *unused)
{
    for (size_t i = 0; !is_finished; i++) {
        add_range(1 + i % (sizeof ranges - 1));
    }
    return unused;
}

static void remove_every_range(void)
{
    child_requires(prof_jit_remove(ranges) == 0);
    for (size_t i = 0; i < sizeof ranges; i++) {
        child_requires(add_range(i) == 0 && prof_jit_remove(ranges + i) == 0);
        child_requires(prof_jit_remove(ranges + i) == -ENOENT);
    }
}

TEST(a_child_keeps_generated_code_whatever_other_threads_were_doing)
{
    is_finished = false;
    assert_int_equal(add_range(0), 0);
    pthread_t thread = spawn(replace_ranges, NULL);
    for (int i = 0; i < 100; i++) {
        in_child(remove_every_range);
    }
    is_finished = true;
    join(thread);
}

static void exit_when_urgent(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    exit(info->si_value.sival_int != 7);
}

static void *interrupt_soon(void *thread)
{
    usleep(50000);
    pthread_sigqueue(*(pthread_t *)thread, SIGURG, (union sigval){.sival_int = 7});
    return NULL;
}

static void get_signal_while_disabling(void)
{
    sigaction(SIGURG, &(struct sigaction){.sa_sigaction = exit_when_urgent, .sa_flags = SA_SIGINFO},
              NULL);
    int ends[2];
    child_requires(pipe2(ends, O_NONBLOCK) == 0);
    while (write(ends[1], (char[4096]){0}, 4096) > 0) {
    }
    struct prof_options options = {.size = sizeof options, .stop_timeout_ms = 200};
    child_requires(prof_enable(ends[1], &options) == 0);
    pthread_t self = pthread_self();
    pthread_t thread = spawn(interrupt_soon, &self);
    prof_disable(ends[1]);
    join(thread);
    _exit(1);
}

TEST(the_hosts_own_sampling_signal_waits_for_the_end_of_a_call)
{
    in_child(get_signal_while_disabling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_inherits_nothing_and_can_record),
        cmocka_unit_test(a_fork_at_any_moment_never_deadlocks),
        cmocka_unit_test(no_call_is_a_cancellation_point),
        cmocka_unit_test(a_killed_host_keeps_what_it_never_flushed),
        cmocka_unit_test(a_real_time_host_does_not_starve_the_collector),
        cmocka_unit_test(a_plugin_never_gets_the_name_of_another_at_its_address),
        cmocka_unit_test(an_earlier_handler_gets_only_the_hosts_signals),
        cmocka_unit_test(no_call_waits_for_a_fork_that_waits_for_the_caller),
        cmocka_unit_test(a_child_keeps_generated_code_whatever_other_threads_were_doing),
        cmocka_unit_test(the_hosts_own_sampling_signal_waits_for_the_end_of_a_call),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
