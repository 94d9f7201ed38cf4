/* All orderings are relaxed: each variable stands alone, and publishes nothing else. */
#include "sampler/pause.h"

#include "base/clock.h"

#include <stdatomic.h>

/* The count of pauses and a time share one word, so that they change together with no lock. While
 * paused, the time is the unpaused clock's reading. Otherwise it is what that clock lags behind the
 * real one. Subtracting it from the real clock turns either into the other. */
enum { TIME_BITS = 40 };
#define ONE_PAUSE (UINT64_C(1) << TIME_BITS)
#define TIME_MASK (ONE_PAUSE - 1)

static _Atomic uint64_t process_state;
static _Thread_local _Atomic uint64_t thread_pauses;

static uint64_t flipped_time(uint64_t state)
{
    return (clock_read(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_US - state) & TIME_MASK;
}

static uint64_t load_state(void)
{
    return atomic_load_explicit(&process_state, memory_order_relaxed);
}

static bool replace_state(uint64_t state, uint64_t next)
{
    return atomic_compare_exchange_weak_explicit(&process_state, &state, next, memory_order_relaxed,
                                                 memory_order_relaxed);
}

void pause_process(void)
{
    for (;;) {
        uint64_t state = load_state();
        uint64_t next = state < ONE_PAUSE ? ONE_PAUSE | flipped_time(state) : state + ONE_PAUSE;
        if (next < ONE_PAUSE || replace_state(state, next)) { /* the count stops at its highest */
            return;
        }
    }
}

void resume_process(void)
{
    for (;;) {
        uint64_t state = load_state();
        if (state < ONE_PAUSE ||
            replace_state(state, state < 2 * ONE_PAUSE ? flipped_time(state) : state - ONE_PAUSE)) {
            return;
        }
    }
}

bool is_process_paused(void)
{
    return load_state() >= ONE_PAUSE;
}

void pause_thread(void)
{
    atomic_fetch_add_explicit(&thread_pauses, 1, memory_order_relaxed);
}

void resume_thread(void)
{
    if (is_thread_paused()) {
        atomic_fetch_sub_explicit(&thread_pauses, 1, memory_order_relaxed);
    }
}

bool is_thread_paused(void)
{
    return atomic_load_explicit(&thread_pauses, memory_order_relaxed) > 0;
}

uint64_t unpaused_cpu_reading(void)
{
    uint64_t state = load_state();
    return state < ONE_PAUSE ? flipped_time(state) : state & TIME_MASK;
}

int64_t unpaused_cpu_us_between(uint64_t earlier, uint64_t later)
{
    /* Readings wrap, and one that raced with a pause may be a little ahead of the next. */
    int64_t difference = (int64_t)((later - earlier) & TIME_MASK);
    return difference > (int64_t)(TIME_MASK / 2) ? difference - (int64_t)ONE_PAUSE : difference;
}
