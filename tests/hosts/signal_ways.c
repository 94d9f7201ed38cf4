/* Uses SIGURG in the way that its argument names, and prints all that it can observe of it. With no
 * argument it lists the ways. Exposes: any difference that a profiler makes to a host's signals. */
#include "host.h"
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

sighandler_t bsd_signal(int number, sighandler_t handler);
int __sigaction(int number, const struct sigaction *action, struct sigaction *before);

static volatile sig_atomic_t handled;
static sigset_t urgent;
static sigset_t all;

static void count(int number)
{
    (void)number;
    handled++;
}

KEEP void hot_signal_ways(void)
{
    SPIN_CPU(0.04);
}

static void *report_mask(void *unused)
{
    sigset_t mask;
    hot_signal_ways();
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    printf("blocked %d\n", sigismember(&mask, SIGURG));
    return unused;
}

static void reset_all_directly(void)
{
    static const uint64_t default_action[4];
    for (int number = 1; number < NSIG; number++) {
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
    }
}

static void start_masked_thread(void)
{
#if __GLIBC_PREREQ(2, 32)
    pthread_attr_t attr;
    pthread_t thread;
    CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setsigmask_np(&attr, &all) == 0);
    CHECK(pthread_create(&thread, &attr, report_mask, NULL) == 0);
    join_thread(thread);
#endif
}

static void wait_without_blocking(void)
{
    int strays = 0;
    for (double end = thread_cpu() + 0.04; thread_cpu() < end;) {
        strays += sigtimedwait(&all, NULL, &(struct timespec){0}) > 0;
    }
    printf("strays %d\n", strays);
}

/* A handler with every signal in its mask does the work. */
static void work_in_handler(int number)
{
    (void)number;
    hot_signal_ways();
}

static const struct sigaction one_shot = {.sa_handler = count, .sa_flags = SA_RESETHAND};

#define WAYS(X)                                                                                    \
    X(untouched, 0)                                                                                \
    X(signal, signal(SIGURG, count))                                                               \
    X(bsd_signal, bsd_signal(SIGURG, count))                                                       \
    X(ssignal, ssignal(SIGURG, count))                                                             \
    X(sysv_signal, sysv_signal(SIGURG, count))                                                     \
    X(strict_signal, __sysv_signal(SIGURG, count))                                                 \
    X(sigset, sigset(SIGURG, count))                                                               \
    X(sigignore, sigignore(SIGURG))                                                                \
    X(siginterrupt, siginterrupt(SIGURG, 1))                                                       \
    X(sigaction, sigaction(SIGURG, &one_shot, NULL))                                               \
    X(inner_sigaction, __sigaction(SIGURG, &one_shot, NULL))                                       \
    X(sigprocmask, sigprocmask(SIG_BLOCK, &urgent, NULL))                                          \
    X(pthread_sigmask, pthread_sigmask(SIG_SETMASK, &all, NULL))                                   \
    X(sighold, sighold(SIGURG))                                                                    \
    X(sigblock, sigblock(1 << (SIGURG - 1)))                                                       \
    X(sigsetmask, sigsetmask(1 << (SIGURG - 1)))                                                   \
    X(direct_block, syscall(SYS_rt_sigprocmask, SIG_BLOCK, &urgent, NULL, sizeof(uint64_t)))       \
    X(direct_reset, reset_all_directly())                                                          \
    X(thread_attribute, start_masked_thread())                                                     \
    X(sigtimedwait, wait_without_blocking())                                                       \
    X(handler_mask,                                                                                \
      (sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_in_handler, .sa_mask = all},      \
                 NULL),                                                                            \
       raise(SIGUSR1)))

static void observe(void)
{
    join_thread(start_thread(report_mask, 0, 0));
    sigset_t pending;
    CHECK(sigpending(&pending) == 0);
    printf("pending %d\n", sigismember(&pending, SIGURG));

    CHECK(kill(getpid(), SIGURG) == 0);
    hot_signal_ways();
    struct sigaction action;
    CHECK(sigaction(SIGURG, NULL, &action) == 0 && sigpending(&pending) == 0);
    printf("handled %d, pending %d, default %d, ours %d\n", (int)handled,
           sigismember(&pending, SIGURG), action.sa_handler == SIG_DFL, action.sa_handler == count);

    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) > 0;) {
        printf("read %u from self %d\n", info.ssi_signo, (pid_t)info.ssi_pid == getpid());
    }
}

/* What is blocked and ignored outlives exec. */
static void show_inheritance(void)
{
    fflush(stdout);
    execlp("sh", "sh", "-c",
           "exec env -u LD_PRELOAD sed -n 's/^Sig\\(Blk\\|Ign\\):.........//p' /proc/self/status",
           NULL);
    fail("there is no shell");
}

int main(int argc, char **argv)
{
    sigfillset(&all);
    sigaddset(&urgent, SIGURG);
#define LIST(name, use) puts(#name);
    if (argc < 2) {
        WAYS(LIST)
        return 0;
    }
    SPIN_CPU(0.01);
#define USE(name, use)                                                                             \
    if (strcmp(argv[1], #name) == 0) {                                                             \
        (void)(use);                                                                               \
    }
    WAYS(USE)
    observe();
    show_inheritance();
}
