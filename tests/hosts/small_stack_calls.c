/* Threads with 6 KiB of stack left fork, exec, change their user, end, and exit.
 * Exposes: interposed calls and exit handlers that need more of the host's stack than is left. */
#include "nearly_full_stack.h"
#include <sys/wait.h>

/* So wide that no frame can reach past it. */
enum { GUARD_SIZE = 256 << 10 };

static double deadline;

KEEP void hot_small_stack_calls(void)
{
    SPIN_CPU(0.02);
}

static void fork_and_await(void (*in_child)(void))
{
    pid_t child = fork();
    if (child == 0) {
        in_child();
        _exit(0);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

static void run_another_program(void)
{
    hot_small_stack_calls();
    execl("/bin/true", "true", NULL);
    _exit(1);
}

static void make_calls(void)
{
    hot_small_stack_calls();
    fork_and_await(hot_small_stack_calls);
    fork_and_await(run_another_program);
    for (int i = 0; i < 100; i++) { /* so that samples fall within the calls */
        CHECK(execl("/dev/null", "null", NULL) < 0);
        CHECK(setuid(getuid()) == 0);
    }
}

static void leave(void)
{
    exit(0);
}

static void *worker(void *is_last)
{
    run_on_nearly_full_stack(is_last ? leave : make_calls);
    return NULL;
}

static void run_worker(intptr_t is_last)
{
    pthread_t thread;
    pthread_attr_t attr;
    CHECK(pthread_attr_init(&attr) == 0);
    CHECK(pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_attr_setguardsize(&attr, GUARD_SIZE) == 0);
    CHECK(pthread_create(&thread, &attr, worker, (void *)is_last) == 0);
    pthread_attr_destroy(&attr);
    join_thread(thread);
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    int rounds = 0;
    for (; now() < deadline; rounds++) {
        run_worker(0);
    }
    printf("ok %d rounds\n", rounds);
    run_worker(1);
    fail("exit returned");
}
