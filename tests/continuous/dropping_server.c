/* Starts as root and takes the steps that its arguments name, as servers do. It prints the CPU time
 * of each `work` as "work SECONDS". */
#include <grp.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

enum { NOBODY = 65534, WORK_STEPS = 100 * 1000 * 1000, TOGGLES = 1000 };

int capset(cap_user_header_t header, cap_user_data_t sets);

static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void work(void)
{
    double start = cpu_seconds();
    for (unsigned long step = 0, value = 3; step < WORK_STEPS; step++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
    printf("work %f\n", cpu_seconds() - start);
}

/* Makes the file "ready" hold its pid, and waits for the end of its input. */
__attribute__((noinline)) static void hold(void)
{
    FILE *ready = fopen("ready", "w");
    CHECK(ready && fprintf(ready, "%d", getpid()) > 0 && fclose(ready) == 0);
    CHECK(getchar() == EOF);
}

static void fork_worker(void)
{
    pid_t worker = fork();
    if (worker != 0) {
        int status;
        CHECK(waitpid(worker, &status, 0) == worker && status == 0);
        exit(0);
    }
}

static void drop(void)
{
    CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    CHECK(prctl(PR_GET_DUMPABLE) != 1);
}

static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    CHECK(capset(&header, none) == 0);
}

static void borrow(void)
{
    CHECK(seteuid(NOBODY) == 0);
}

static void toggle(void)
{
    for (uid_t i = 0; i < TOGGLES; i++) {
        CHECK(seteuid(NOBODY - i % 2) == 0 && seteuid(0) == 0);
    }
}

static void jail(void)
{
    CHECK(mkdir("jail", 0755) == 0 && chroot("jail") == 0);
}

static void take_step(const char *name)
{
    static const struct {
        const char *name;
        void (*take)(void);
    } steps[] = {
        {"work", work},        {"hold", hold},
        {"fork", fork_worker}, {"drop", drop},
        {"borrow", borrow},    {"toggle", toggle},
        {"jail", jail},        {"capset", drop_capabilities},
    };
    size_t i = 0;
    while (strcmp(steps[i].name, name) != 0) {
        CHECK(++i < sizeof steps / sizeof *steps);
    }
    steps[i].take();
}

int main(int count, char **arguments)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < count; i++) {
        take_step(arguments[i]);
    }
    return 0;
}
