/* A program to be sampled from outside. Its arguments are steps, which it takes in order:
 *
 *   ready             prints a line
 *   await             waits for the file "go", and fails if a signal or a stop interrupts that
 *   work MS           spins in hot_leaf for this much CPU time
 *   calls MS          makes system calls instead
 *   deep MS           spins 300 frames down
 *   forever           spins until it is killed
 *   threads N         starts threads that wait, and then work for 100 ms; `join` waits for them
 *   idlers N          starts threads that do nothing
 *   child MS          forks a child that works, and waits for it
 *   load FILE         loads a plugin, in place of the last
 *   plugin MS         spins in that
 *   generated MS      spins in code that it lists in its perf map
 *   title TEXT        writes that over its first argument
 *   private           makes itself not dumpable
 *   group             makes a process group of its own
 *   listen            blocks SIGRTMIN and the next signal
 *   count             waits for that next one, and exits with the number of the first that came
 *   exec              runs the remaining steps as a command
 *   exec-from-thread  has another thread run this program with the remaining steps
 *   times             writes its user and system time since `await` into the file "times" */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 16, SPINS = 300000, DEPTH = 300 };

static pthread_t threads[MOST_THREADS];
static int thread_count;
static void *plugin;
static struct rusage usage_at_go;

static void check(bool is_so, const char *what)
{
    if (!is_so) {
        perror(what);
        exit(1);
    }
}

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

__attribute__((noinline)) static void hot_leaf(long spins)
{
    for (volatile long i = 0; i < spins; i++) {
    }
}

__attribute__((noinline)) static void hot_caller(void (*step)(long spins), double ms)
{
    for (double end = cpu_ms() + ms; cpu_ms() < end;) {
        step(SPINS);
    }
}

__attribute__((noinline)) static void hot_calls(long spins)
{
    static char bytes[1 << 18];
    (void)spins;
    check(syscall(SYS_getrandom, bytes, sizeof bytes, 0) > 0, "calls");
}

__attribute__((noinline)) static int descend(int depth, double ms)
{
    volatile char locals[100] = {0};
    if (depth == 0) {
        hot_caller(hot_leaf, ms);
    }
    return (depth ? descend(depth - 1, ms) : 0) + locals[0];
}

/* epoll_wait is never restarted, not even after a stop. */
static void await_go(void)
{
    int nothing = epoll_create1(EPOLL_CLOEXEC);
    while (access("go", F_OK) != 0) {
        check(epoll_wait(nothing, &(struct epoll_event){0}, 1, 10) == 0, "await");
    }
    close(nothing);
}

static void *run_worker(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    await_go();
    hot_caller(hot_leaf, 100);
    return unused;
}

static void *run_idler(void *unused)
{
    pause();
    return unused;
}

static void *run_again(void *steps)
{
    execv("/proc/self/exe", steps);
    exit(1);
}

static void run_generated(double ms)
{
#ifdef __x86_64__
    /* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                         0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#else
    /* 1: subs x0, x0, 1; b.ne 1b; ret */
    static const unsigned code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(page != MAP_FAILED, "mmap");
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    check(map && fprintf(map, "%p %zx made at run time\n", page, sizeof code) > 0 && !fclose(map),
          path);
    hot_caller((void (*)(long))page, ms);
    unlink(path);
}

static double seconds_since(struct timeval now, struct timeval before)
{
    return (double)(now.tv_sec - before.tv_sec) + (double)(now.tv_usec - before.tv_usec) / 1e6;
}

static sigset_t listen_for_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    sigaddset(&set, SIGRTMIN + 1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

/* One that was queued with a value counts as that many. */
static int count_signals(void)
{
    sigset_t set = listen_for_signals();
    int count = 0;
    siginfo_t info;
    for (int number; (number = sigwaitinfo(&set, &info)) != SIGRTMIN + 1;) {
        count += number != SIGRTMIN ? 0 : info.si_code == SI_QUEUE ? info.si_value.sival_int : 1;
    }
    return count;
}

static void take_plain_step(char **step)
{
    if (strcmp(*step, "ready") == 0) {
        puts("ready");
        fflush(stdout);
    } else if (strcmp(*step, "await") == 0) {
        await_go();
        getrusage(RUSAGE_SELF, &usage_at_go);
    } else if (strcmp(*step, "forever") == 0) {
        hot_caller(hot_leaf, 1e6);
    } else if (strcmp(*step, "join") == 0) {
        while (thread_count > 0) {
            pthread_join(threads[--thread_count], NULL);
        }
    } else if (strcmp(*step, "private") == 0) {
        prctl(PR_SET_DUMPABLE, 0);
    } else if (strcmp(*step, "group") == 0) {
        check(setpgid(0, 0) == 0, *step);
    } else if (strcmp(*step, "listen") == 0) {
        listen_for_signals();
    } else if (strcmp(*step, "count") == 0) {
        exit(count_signals());
    } else if (strcmp(*step, "exec") == 0) {
        check(execvp(step[1], step + 1) == 0, step[1]);
    } else if (strcmp(*step, "exec-from-thread") == 0) {
        pthread_create(threads, NULL, run_again, step);
        pause();
    } else {
        struct rusage usage;
        check(strcmp(*step, "times") == 0 && getrusage(RUSAGE_SELF, &usage) == 0, *step);
        FILE *file = fopen("times", "w");
        fprintf(file, "%f %f\n", seconds_since(usage.ru_utime, usage_at_go.ru_utime),
                seconds_since(usage.ru_stime, usage_at_go.ru_stime));
        fclose(file);
    }
}

/* Returns false if the step takes no argument. */
static bool take_step(const char *step, const char *argument)
{
    int number = (int)strtol(argument, NULL, 10);
    if (strcmp(step, "work") == 0 || strcmp(step, "calls") == 0) {
        hot_caller(step[0] == 'w' ? hot_leaf : hot_calls, number);
    } else if (strcmp(step, "deep") == 0) {
        descend(DEPTH, number);
    } else if (strcmp(step, "threads") == 0) {
        while (number-- > 0 && thread_count < MOST_THREADS) {
            pthread_create(&threads[thread_count++], NULL, run_worker, NULL);
        }
    } else if (strcmp(step, "idlers") == 0) {
        for (pthread_t thread; number-- > 0;) {
            pthread_create(&thread, NULL, run_idler, NULL);
        }
    } else if (strcmp(step, "child") == 0) {
        if (fork() == 0) {
            hot_caller(hot_leaf, number);
            _exit(0);
        }
        wait(NULL);
    } else if (strcmp(step, "load") == 0) {
        check((!plugin || dlclose(plugin) == 0) && (plugin = dlopen(argument, RTLD_NOW)), argument);
    } else if (strcmp(step, "plugin") == 0) {
        hot_caller((void (*)(long))dlsym(plugin, "plugin_entry"), number);
    } else if (strcmp(step, "title") == 0) {
        memmove(program_invocation_name, argument, strlen(argument) + 1);
    } else if (strcmp(step, "generated") == 0) {
        run_generated(number);
    } else {
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (i + 1 < argc && take_step(argv[i], argv[i + 1])) {
            i++;
        } else {
            take_plain_step(argv + i);
        }
    }
    return 0;
}
