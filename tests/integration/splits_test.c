/* Time split by mode, state, module and program, against what the kernel says. */
#include "support/command.h"
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <fcntl.h>
#include <prof/prof.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MEMORY_SIZE = 8 << 20, PAGE = 4096 };

DEFINE_WORK(compute)

static int begin(uint32_t hz, uint32_t flags)
{
    int fd = create_log("log");
    struct prof_options options = {sizeof options, .hz = hz, .flags = flags | PROF_THIS_THREAD};
    assert_int_equal(prof_enable(fd, &options), 0);
    return fd;
}

static void end(int fd)
{
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
}

static double seconds_in_group(const char *options, const char *name)
{
    return 1e-9 *
           atof(run_ok(PROF_PROGRAM " report --json %s log | "
                                    "jq '[.groups[] | select(.name == \"%s\").total_ns] | add'",
                       options, name));
}

static void call_the_kernel(void)
{
    for (int i = 0; i < 20000; i++) {
        syscall(SYS_getppid);
    }
}

static char *fresh_memory(void)
{
    char *memory =
        mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED);
    return memory;
}

static void fault_by_stores(void)
{
    volatile char *memory = fresh_memory();
    for (size_t i = 0; i < MEMORY_SIZE; i += PAGE) {
        memory[i] = 1;
    }
    munmap((void *)(uintptr_t)memory, MEMORY_SIZE);
    compute(2);
}

/* On x86-64 its faults look like the string instruction's own progress. */
static void fault_by_memset(void)
{
    char *memory = fresh_memory();
    memset(memory, 1, MEMORY_SIZE);
    munmap(memory, MEMORY_SIZE);
    compute(2);
}

static void only_compute(void)
{
    compute(10);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct trial {
    void (*work)(void);
    uint32_t hz;
    double kernel_share;
};

/* It has a new thread, as the kernel divides a thread's time by the ticks of its whole life. */
static void *run_trial(void *argument)
{
    struct trial *trial = argument;
    int fd = begin(trial->hz, 0);
    while (thread_seconds() < 2.5) {
        trial->work();
    }
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    end(fd);
    trial->kernel_share =
        seconds_of(usage.ru_stime) / (seconds_of(usage.ru_stime) + seconds_of(usage.ru_utime));
    return NULL;
}

static void check_modes(void (*work)(void), uint32_t hz)
{
    struct trial trial = {work, hz, 0};
    join(spawn(run_trial, &trial));
    double kernel = measure_only("log", PROF_FILTER_MODE, "kernel")->seconds;
    double user = measure_only("log", PROF_FILTER_MODE, "user")->seconds;
    print_message("kernel: %.3f, and by getrusage %.3f\n", kernel / (kernel + user),
                  trial.kernel_share);
    assert_between(kernel / (kernel + user), trial.kernel_share - 0.05, trial.kernel_share + 0.05);
    assert_between(seconds_in_group("--by mode", "kernel"), kernel - 1e-6, kernel + 1e-6);
    measure_only("log", PROF_FILTER_MODE, "kernel");
    assert_has_no_stack("*;compute");
}

TEST(kernel_time_is_what_the_kernel_counts)
{
    check_modes(call_the_kernel, 0);
    check_modes(call_the_kernel, 100);
    check_modes(fault_by_stores, 0);
    check_modes(fault_by_memset, 0);
    check_modes(only_compute, 0);
}

static long times_blocked(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns the time off the CPU. */
static double write_through(int fd)
{
    static char block[1 << 20];
    double start = now_seconds() - thread_seconds();
    require(pwrite(fd, block, sizeof block, 0) == sizeof block && fsync(fd) == 0);
    return now_seconds() - thread_seconds() - start;
}

TEST(the_disk_is_told_from_sleep)
{
    int file = create_log("data");
    long before = times_blocked();
    write_through(file);
    if (times_blocked() == before) {
        skip_because("the scratch directory is not on a disk");
    }
    int fd = begin(0, PROF_WALL);
    prof_region_begin("write");
    for (double off_cpu = 0; off_cpu < 1;) {
        off_cpu += write_through(file);
    }
    prof_region_end();
    prof_region_begin("nap");
    usleep(300000);
    prof_region_end();
    end(fd);
    double on_disk = seconds_in_group("--wall --by state --region write", "on the disk");
    assert_between(seconds_in_group("--wall --by state --region write", "sleeping"), 0,
                   on_disk / 4);
    assert_true(on_disk > 0);
    assert_between(seconds_in_group("--wall --by state --region nap", "on the disk"), 0, 0);
    assert_true(seconds_in_group("--wall --by state --region nap", "sleeping") > 0.15);
}

/* Perl writes $0 over its arguments, as servers do. */
TEST(processes_are_split_by_their_titles)
{
    run_ok(PROF_PROGRAM
           " record -o log -- perl -e 'sub work { do { $x++ for 1..1e5 } while (times)[0] < 0.2 } "
           "for $title (\"db: writer\", \"db: ann 10.0.0.7(5121) idle\", "
           "\"db: ann 10.0.0.8(77) SELECT\") "
           "{ if (!fork) { $0 = $title; work; exit } } work; 1 while wait > 0'");
    assert_between(seconds_in_group("--by program", "db: writer"), 0.1, 0.6);
    assert_between(seconds_in_group("--by program", "db: ann"), 0.3, 1.2);
    assert_between(seconds_in_group("--by program", "perl"), 0.1, 0.6);
    assert_contains(run_ok(PROF_PROGRAM " report --by process log"), "  db: writer (");
    assert_contains(run_ok(PROF_PROGRAM " info log"), "  db: writer\n");
}

int main(int argc, char **argv)
{
    /* Perf events, which step in on a crowded machine, sample apart from the kernel's own count. */
    if (argc == 1) {
        return execl(TEST_BINARY_DIR "/without_perf", "without_perf", argv[0], "again", NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernel_time_is_what_the_kernel_counts),
        cmocka_unit_test(the_disk_is_told_from_sleep),
        cmocka_unit_test(processes_are_split_by_their_titles),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
