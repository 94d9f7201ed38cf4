/* Changes its group while another thread is held in a handler on a small alternate stack, and again
 * after that thread has left one by a jump. Then it cancels a thread.
 * Exposes: a signal that is blocked unseen, for which the C library waits for ever. */
#include "host.h"
#include "signal_frame.h"
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { PATIENCE_SECONDS = 30, SMALL_STACK = 8 << 10, SPARE = 2 << 10 };

/* Defined when the library is linked, where leaving room for one more frame is the host's duty. */
extern const int host_is_linked __attribute__((weak));

static char stack[48 << 10];
static jmp_buf way_out;
static atomic_bool has_changed;
static atomic_bool is_in_handler;

KEEP void hot_setgid_past_handler(double seconds)
{
    SPIN_CPU(seconds);
}

static void wait_for_change(int number)
{
    (void)number;
    is_in_handler = true;
    while (!has_changed) {
        usleep(1000);
    }
}

static void jump_out(int number)
{
    (void)number;
    is_in_handler = true;
    _longjmp(way_out, 1);
}

static void *change_group(void *unused)
{
    while (!is_in_handler) {
        usleep(1000);
    }
    CHECK(setgid(getgid()) == 0);
    has_changed = true;
    return unused;
}

static void *sleep_for_ever(void *unused)
{
    while (pause() < 0) {
    }
    return unused;
}

static void change_past(void (*handler)(int), size_t stack_size)
{
    has_changed = is_in_handler = false;
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = stack_size}, NULL) == 0);
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_NODEFER};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    pthread_t changer = start_thread(change_group, 0, 0);
    if (_setjmp(way_out) == 0) {
        raise(SIGUSR1);
    }
    join_thread(changer);

    pthread_t sleeper = start_thread(sleep_for_ever, 0, 0);
    CHECK(pthread_cancel(sleeper) == 0 && pthread_join(sleeper, NULL) == 0);
}

int main(int argc, char **argv)
{
    /* The first call of each binds it, which takes more stack than a handler has. */
    usleep(1);
    if (_setjmp(way_out) == 0) {
        _longjmp(way_out, 1);
    }
    size_t small = (&host_is_linked ? 2 : 1) * signal_frame_size() + SPARE;
    small = small < SMALL_STACK ? SMALL_STACK : small;
    alarm(PATIENCE_SECONDS);
    change_past(jump_out, small);
    change_past(wait_for_change, sizeof stack);
    change_past(jump_out, small);
    alarm(0);
    hot_setgid_past_handler(duration(argc, argv));
    puts("ok ");
    return 0;
}
