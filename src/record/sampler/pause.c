/* All orderings are relaxed: each variable stands alone, and publishes nothing else. */
#include "sampler/pause.h"

#include "base/clock.h"

#include <stdatomic.h>

/* The count of pauses and a time share one word, so that they change together with no lock. While
 * paused, the time is the unpaused clock's reading. Otherwise it is what that clock lags behind the
 * real one. Subtracting it from the real clock turns either into the other. */
#define ONE_PAUSE (UINT64_C(1) << PAUSE_TIME_BITS)
#define TIME_MASK (ONE_PAUSE - 1)

static _Atomic uint64_t process_cpu_state;
_Atomic uint64_t process_wall_state;
_Thread_local _Atomic uint64_t thread_wall_state;

static uint64_t flipped_time(uint64_t state, uint64_t clock_ns)
{
    return (clock_ns / NS_PER_US - state) & TIME_MASK;
}

static uint64_t load_state(_Atomic uint64_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

static bool replace_state(_Atomic uint64_t *word, uint64_t state, uint64_t next)
{
    return atomic_compare_exchange_weak_explicit(word, &state, next, memory_order_relaxed,
                                                 memory_order_relaxed);
}

static void pause_clock(_Atomic uint64_t *word, clockid_t clock)
{
    for (;;) {
        uint64_t state = load_state(word);
        uint64_t next = is_paused_state(state) ? state + ONE_PAUSE
                                               : ONE_PAUSE | flipped_time(state, clock_read(clock));
        /* The count stops at its highest. */
        if (!is_paused_state(next) || replace_state(word, state, next)) {
            return;
        }
    }
}

/* Returns whether there was a pause to match. */
static bool resume_clock(_Atomic uint64_t *word, clockid_t clock)
{
    for (;;) {
        uint64_t state = load_state(word);
        if (!is_paused_state(state)) {
            return false;
        }
        uint64_t next = state - ONE_PAUSE;
        if (replace_state(word, state,
                          is_paused_state(next) ? next : flipped_time(state, clock_read(clock)))) {
            return true;
        }
    }
}

void pause_process(void)
{
    pause_clock(&process_wall_state, CLOCK_MONOTONIC);
    pause_clock(&process_cpu_state, CLOCK_PROCESS_CPUTIME_ID);
}

void resume_process(void)
{
    /* An unmatched resume that races with a pause must reach both clocks or neither. */
    if (resume_clock(&process_cpu_state, CLOCK_PROCESS_CPUTIME_ID)) {
        resume_clock(&process_wall_state, CLOCK_MONOTONIC);
    }
}

bool is_process_paused(void)
{
    return is_paused_state(load_state(&process_cpu_state));
}

void pause_thread(void)
{
    pause_clock(&thread_wall_state, CLOCK_MONOTONIC);
}

void resume_thread(void)
{
    resume_clock(&thread_wall_state, CLOCK_MONOTONIC);
}

bool is_thread_paused(void)
{
    return is_paused_state(load_state(&thread_wall_state));
}

uint64_t unpaused_cpu_reading(void)
{
    uint64_t state = load_state(&process_cpu_state);
    return is_paused_state(state) ? state & TIME_MASK
                                  : flipped_time(state, clock_read(CLOCK_PROCESS_CPUTIME_ID));
}

int64_t pause_readings_apart_us(uint64_t earlier, uint64_t later)
{
    /* Readings wrap, and one that raced with a pause may be a little ahead of the next. */
    int64_t difference = (int64_t)((later - earlier) & TIME_MASK);
    return difference > (int64_t)(TIME_MASK / 2) ? difference - (int64_t)ONE_PAUSE : difference;
}

const volatile void *thread_pause_state(void)
{
    return &thread_wall_state;
}
