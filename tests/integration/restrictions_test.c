/* Machines that refuse things: each case ends in a working fallback or a clear error. */
#include "support/child.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <prof/prof.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

DEFINE_WORK(main_work)
DEFINE_WORK(thread_work)

static const struct prof_options fast = {sizeof fast, .hz = 2000};

static void refuse(long number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
        exit_skipped("no seccomp filter can be set here");
    }
}

static void *run_thread(void *unused)
{
    thread_work(200);
    return unused;
}

static void record_two_threads(void)
{
    int fd = create_log("log");
    child_requires(prof_enable(fd, &fast) == 0);
    pthread_t thread = spawn(run_thread, NULL);
    main_work(100);
    join(thread);
    child_requires(prof_disable(fd) == 0);
}

static const struct measured *assert_works(void (*run)(void))
{
    in_child(run);
    const struct measured *log = measure("log");
    assert_int_equal(log->summary.warnings, 0);
    assert_has_stack("_start;*;main_work*");
    assert_true(log->seconds > 0.2);
    return log;
}

static void without_timers(void)
{
    refuse(SYS_timer_create);
    int fd = create_log("log");
    child_requires(prof_enable(fd, NULL) == -EPERM);
    child_requires(strstr(prof_last_error(), "timer_create"));
    child_requires(prof_disable(fd) == -ENOENT);
}

static void without_setting_timers(void)
{
    refuse(SYS_timer_settime);
    prof_recording *recording;
    child_requires(prof_start(create_log("log"), NULL, &recording) == -EPERM);
    child_requires(strstr(prof_last_error(), "timer_settime"));
}

static void without_descriptors(void)
{
    int fd = create_log("log");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    child_requires(prof_enable(fd, NULL) == -EMFILE);
    child_requires(strstr(prof_last_error(), "no descriptor is free"));
}

static void without_libraries(void)
{
    int fd = create_log("log");
    if (chroot(".") != 0 && (unshare(CLONE_NEWUSER) != 0 || chroot(".") != 0)) {
        exit_skipped("no root can be changed here");
    }
    child_requires(prof_enable(fd, NULL) == -ELIBACC);
    child_requires(strstr(prof_last_error(), "before chroot"));
}

TEST(a_failure_to_load_libunwind_names_its_cause)
{
    in_child(without_descriptors);
    in_child(without_libraries);
}

TEST(no_timers_give_a_clear_error)
{
    in_child(without_timers);
    in_child(without_setting_timers);
}

static void without_pending_signals(void)
{
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0});
    child_requires(prof_enable(create_log("log"), NULL) == -EAGAIN);
    child_requires(strstr(prof_last_error(), "pending signals"));
}

static void running_out_of_pending_signals(void)
{
    int fd = create_log("log");
    child_requires(prof_enable(fd, NULL) == 0);
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0});
    pthread_t thread = spawn(run_thread, NULL);
    thread_work(200);
    main_work(100);
    join(thread);
    child_requires(prof_disable(fd) == 0);
}

TEST(a_limit_on_pending_signals_is_named)
{
    in_child(without_pending_signals);
    assert_true(assert_works(running_out_of_pending_signals)->totals.loss_ns[PROF_LOSS_NO_TIMER] >
                0);
}

static void without_perf_events(void)
{
    refuse(SYS_perf_event_open);
    record_two_threads();
}

TEST(no_perf_events_fall_back_to_the_tick)
{
    assert_contains(assert_works(without_perf_events)->notes, "perf_event_open");
    assert_has_stack("*thread_work*");
}

static void without_vm_readv(void)
{
    refuse(SYS_process_vm_readv);
    record_two_threads();
}

static const char *host_name;

static void record_host_without_vm_readv(void)
{
    char path[256];
    snprintf(path, sizeof path, TEST_BINARY_DIR "/hosts/programs/%s", host_name);
    refuse(SYS_process_vm_readv);
    execl(PROF_PROGRAM, "prof", "record", "--hz", "10000", "-o", "log", "--", path, "1.5", NULL);
    _exit(1);
}

TEST(no_process_vm_readv_spares_hosts_that_unmap_memory)
{
    host_name = "coroutines";
    in_child(record_host_without_vm_readv);
    assert_int_equal(measure("log")->summary.warnings, 0);
    assert_has_stack("?truncated?;run_coroutine;hot_coroutines");

    host_name = "dlopen_storm";
    in_child(record_host_without_vm_readv);
    assert_int_equal(measure("log")->summary.warnings, 0);
    assert_has_stack("*;worker;run_plugin;hot_plugin_?");
}

TEST(no_process_vm_readv_changes_nothing)
{
    assert_works(without_vm_readv);
    assert_has_stack("*;run_thread;thread_work*");
    assert_has_no_stack("?truncated?*_work*");
}

static void record_across_closefrom(void)
{
    int fd = create_log("log");
    child_requires(prof_enable(fd, &fast) == 0);
    main_work(100);
    child_requires(prof_flush() == 0);
    int host_fd = create_log("host");
    for (int number = 3; number < 600; number++) {
        child_requires(dup2(host_fd, number) == number);
    }
    main_work(150);
    child_requires(prof_disable(fd) == -EBADF);
    sleep(1); /* until the library has closed what it had */
    for (int number = 3; number < 600; number++) {
        child_requires(lseek(number, 0, SEEK_END) == 0);
    }
}

static void without_close_range(void)
{
    refuse(SYS_close_range);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024});
    record_across_closefrom();
}

static void without_private_tables(void)
{
    refuse(SYS_unshare);
    without_close_range();
}

TEST(no_close_range_still_spares_the_hosts_descriptors)
{
    assert_works(without_close_range);
    in_child(without_private_tables);
    assert_contains(measure("log")->notes, "close_range");
    assert_has_stack("_start;*;main_work*");
}

static void with_few_descriptors(void)
{
    closefrom(3);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){8, 8});
    record_two_threads();
}

TEST(few_descriptors_fall_back_to_the_tick)
{
    assert_contains(assert_works(with_few_descriptors)->notes, "descriptors are scarce");
}

static void without_proc(void)
{
    if (unshare(CLONE_NEWNS | (getuid() ? CLONE_NEWUSER : 0)) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "/proc", "tmpfs", 0, NULL) != 0) {
        exit_skipped("/proc cannot be hidden in a mount namespace here");
    }
    record_two_threads();
}

TEST(no_proc_samples_the_caller_and_says_so)
{
    const struct measured *log = assert_works(without_proc);
    assert_contains(log->notes, "mount /proc");
    assert_true(log->totals.unsampled_ns > 100000000);
}

/* Sandboxes do this, and poll then refuses even descriptors that are open. */
static void with_no_descriptors(void)
{
    int ends[2];
    int log = create_log("log");
    prof_recording *listening;
    child_requires(pipe2(ends, O_NONBLOCK) == 0);
    child_requires(prof_listen("a.sock", NULL, &listening) == 0);
    child_requires(prof_enable(ends[1], NULL) == 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    main_work(50);
    usleep(100000);
    double before = process_seconds();
    usleep(300000);
    child_requires(process_seconds() - before < 0.05);
    child_requires(prof_stop(listening) == 0);
    child_requires(prof_disable(ends[1]) == 0);
    static char bytes[65536];
    ssize_t size = read(ends[0], bytes, sizeof bytes);
    child_requires(size > 0 && write(log, bytes, (size_t)size) == size);
}

TEST(a_limit_of_no_descriptors_stops_no_output_and_spins_no_thread)
{
    in_child(with_no_descriptors);
    assert_true(measure("log")->totals.samples > 0);
}

static void with_one_descriptor(void)
{
    int fd = create_log("log");
    child_requires(prof_enable(fd, NULL) == 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, 4});
    main_work(100);
    prof_flush(); /* the files of modules have been opened by now */
    join(spawn(run_thread, NULL));
    child_requires(prof_disable(fd) == 0);
}

TEST(modules_leave_a_descriptor_for_finding_threads)
{
    assert_lacks(assert_works(with_one_descriptor)->notes, "/proc");
    assert_has_stack("*;run_thread;thread_work*");
}

static void with_foreign_proc(void)
{
    if (unshare(CLONE_NEWPID | (getuid() ? CLONE_NEWUSER : 0)) != 0) {
        exit_skipped("no PID namespace can be made here");
    }
    int status;
    child_requires(waitpid(start_child(record_two_threads), &status, 0) > 0 && status == 0);
}

TEST(the_proc_of_another_pid_namespace_counts_as_none)
{
    assert_contains(assert_works(with_foreign_proc)->notes, "mount /proc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_to_load_libunwind_names_its_cause),
        cmocka_unit_test(no_timers_give_a_clear_error),
        cmocka_unit_test(a_limit_on_pending_signals_is_named),
        cmocka_unit_test(no_perf_events_fall_back_to_the_tick),
        cmocka_unit_test(no_process_vm_readv_changes_nothing),
        cmocka_unit_test(no_process_vm_readv_spares_hosts_that_unmap_memory),
        cmocka_unit_test(no_close_range_still_spares_the_hosts_descriptors),
        cmocka_unit_test(few_descriptors_fall_back_to_the_tick),
        cmocka_unit_test(no_proc_samples_the_caller_and_says_so),
        cmocka_unit_test(a_limit_of_no_descriptors_stops_no_output_and_spins_no_thread),
        cmocka_unit_test(modules_leave_a_descriptor_for_finding_threads),
        cmocka_unit_test(the_proc_of_another_pid_namespace_counts_as_none),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
