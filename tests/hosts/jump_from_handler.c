/* Leaves handlers on a small alternate stack by a jump that restores no mask, as language runtimes
 * do, and then changes its group in another thread.
 * Exposes: a signal that stays blocked, for which the C library then waits for ever. */
#include "host.h"
#include <setjmp.h>
#include <signal.h>

enum { PATIENCE_SECONDS = 30 };
enum way { NOT_DEFERRED, UNBLOCKS_BEFORE, UNBLOCKS_AFTER, WAYS };

static char stack[48 << 10];
static jmp_buf way_out;
static volatile sig_atomic_t way;

KEEP void hot_jump_from_handler(double seconds)
{
    SPIN_CPU(seconds);
}

static void unblock_if(enum way wanted)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    CHECK(way != (int)wanted || sigprocmask(SIG_UNBLOCK, &set, NULL) == 0);
}

static void on_signal(int number)
{
    (void)number;
    unblock_if(UNBLOCKS_BEFORE);
    _longjmp(way_out, 1);
}

static void *change_group(void *unused)
{
    CHECK(setgid(getgid()) == 0);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    for (way = 0; way < WAYS; way++) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
        action.sa_flags |= way == NOT_DEFERRED ? SA_NODEFER : 0;
        CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
        if (_setjmp(way_out) == 0) {
            raise(SIGUSR1);
            fail("the handler did not jump");
        }
        unblock_if(UNBLOCKS_AFTER);
        alarm(PATIENCE_SECONDS);
        join_thread(start_thread(change_group, 0, 0));
        alarm(0);
        hot_jump_from_handler(duration(argc, argv) / 2 / WAYS);
    }
    puts("ok ");
    return 0;
}
