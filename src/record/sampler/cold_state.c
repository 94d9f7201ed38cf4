#include "sampler/cold_state.h"

#include <errno.h>

/* As long as the recorder lets data wait for a flush. */
#define LONGEST_COLD_NS (90 * NS_PER_MS)

/* The starter needs a few milliseconds. These matter only if it is starved, or if the waiting
 * thread has been interrupted with a lock that the starter needs. */
#define HANDLERS_PATIENCE_NS (100 * NS_PER_MS)
#define CALLS_PATIENCE_NS (2 * NS_PER_SECOND)

enum { LOADER_SIZE = 256 * 1024 };

enum state { NONE, WAITING, HELD, STARTING };

/* Sequentially consistent: each change publishes what its thread did before. */
static _Atomic enum state state;
static struct wakeup changed;
static _Atomic pid_t owner;
static _Atomic uintptr_t loader_start;
static _Atomic uint64_t first_ticket;
static _Atomic unsigned missed_ticks;

static _Thread_local bool is_starter;

static bool change(enum state from, enum state to)
{
    return atomic_compare_exchange_strong(&state, &from, to);
}

/* The starter makes some of the calls that wait for it. */
bool cold_state_applies(void)
{
    return state != NONE && !is_starter && owner == syscall(SYS_getpid);
}

void cold_state_enter(uintptr_t loader)
{
    loader_start = loader;
    first_ticket = 0;
    missed_ticks = 0;
    owner = (pid_t)syscall(SYS_getpid);
    state = WAITING;
}

bool cold_state_await_turn(void)
{
    is_starter = true;
    uint64_t deadline_ns = clock_now() + LONGEST_COLD_NS;
    for (;;) {
        uint32_t seen = wakeup_count(&changed);
        if (clock_now() >= deadline_ns && !change(WAITING, STARTING)) {
            deadline_ns = clock_now() + NS_PER_MS; /* a hold is short, and ends unannounced */
        }
        enum state now = state;
        if (now == STARTING || now == NONE) {
            return now == STARTING;
        }
        wakeup_await(&changed, seen, deadline_ns);
    }
}

void cold_state_leave(uint64_t ticket)
{
    first_ticket = ticket;
    cold_state_abandon(true);
}

void cold_state_abandon(bool wakes)
{
    state = NONE;
    if (wakes) {
        wakeup_send(&changed);
    }
}

static void await_start(uint64_t patience_ns)
{
    uint64_t deadline_ns = clock_now() + patience_ns;
    for (uint32_t seen = wakeup_count(&changed); state == STARTING && clock_now() < deadline_ns;
         seen = wakeup_count(&changed)) {
        wakeup_await(&changed, seen, deadline_ns);
    }
}

static void finish(uint64_t patience_ns)
{
    int saved_errno = errno;
    if (change(WAITING, STARTING)) {
        wakeup_send(&changed);
    }
    await_start(patience_ns);
    errno = saved_errno;
}

void cold_state_finish(void)
{
    if (cold_state_applies()) {
        finish(CALLS_PATIENCE_NS);
    }
}

void cold_state_finish_for_parent(void)
{
    if (cold_state_applies() || (state != NONE && owner == syscall(SYS_getppid))) {
        finish(CALLS_PATIENCE_NS);
    }
}

uint64_t cold_state_finish_at(const ucontext_t *context, bool is_in_our_call)
{
    /* There the thread may well hold the loader's lock, or one of ours. The next tick will do. */
    bool may_hold_lock = is_in_our_call || cpu_context_pc(context) - loader_start < LOADER_SIZE;
    if (state != WAITING || may_hold_lock) {
        missed_ticks++;
        return 0;
    }
    finish(HANDLERS_PATIENCE_NS);
    return first_ticket;
}

unsigned cold_state_missed_ticks(void)
{
    return missed_ticks;
}

bool cold_state_hold(void)
{
    if (!cold_state_applies()) {
        return false;
    }
    if (change(WAITING, HELD)) {
        return true;
    }
    finish(CALLS_PATIENCE_NS);
    return false;
}

void cold_state_release(void)
{
    change(HELD, WAITING);
}
