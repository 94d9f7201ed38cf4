#include "collector/missed_ticks.h"

#include "base/hash.h"
#include "base/own_thread.h"
#include "collector/thread_timers.h"
#include "sampler/handler.h"
#include "sampler/overflow_guard.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <sched.h>

#define LEASE_NS (10 * NS_PER_SECOND)

enum {
    /* Ticks may miss one part in this many, and then so many more. */
    TOLERATED_PARTS = 8,
    TOLERATED_TICKS = 24,
    /* A gap counts this many times, as other threads' ticks can hide it in the process's total. */
    GAP_FACTOR = 4,

    LOWEST_HZ = 100,
    HIGHEST_HZ = 2500,
    SHORTEST_FIRST_US = 100,
    /* The period is shorter by one such part, or its signals would fall into step with the tick. */
    DETUNING_PARTS = 32,

    SHORT_LIFE_TICKS = 4,
    LIVES_REMEMBERED = 16,
};

static struct missed_ticks_state *const state = &collector.run.missed_ticks;

static int64_t ticks_in_us(int64_t ticks)
{
    return ticks * (int64_t)(tick_ns() / NS_PER_US);
}

static bool has_tick_missed(void)
{
    uint64_t cpu_us = clock_read(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_US;
    uint64_t ticked_us = clock_read(PROCESS_TICKED_CLOCK) / NS_PER_US;
    if (state->cpu_us) {
        int64_t used_us = (int64_t)(cpu_us - state->cpu_us);
        state->shortfall_us +=
            used_us - used_us / TOLERATED_PARTS - (int64_t)(ticked_us - state->ticked_us);
    }
    state->cpu_us = cpu_us;
    state->ticked_us = ticked_us;
    bool has_missed = state->shortfall_us > ticks_in_us(TOLERATED_TICKS);
    state->shortfall_us = has_missed || state->shortfall_us < 0 ? 0 : state->shortfall_us;
    return has_missed;
}

void missed_ticks_note_gap(uint64_t unsampled_us)
{
    state->shortfall_us += GAP_FACTOR * (int64_t)unsampled_us;
}

/* Unlike a timer's, a perf event's signal stays pending across exec if its thread blocks it. */
static bool make_signal_harmless(void)
{
    int number = sampling_signal();
    return number == RESERVED_SIGNAL ? overflow_guard_install()
                                     : number == SIGURG || number == SIGWINCH;
}

static void begin_lease(void)
{
    if (timer_safety() != TIMERS_SAFE || !own_table_is_private()) {
        return;
    }
    recorder_unlock();
    int holder = own_thread_is_unconfined() ? fast_clocks_hold() : -1;
    recorder_lock();
    state->is_refused = holder < 0;
    state->has_lease = holder >= 0;
    state->holder_fd = holder;
    if (state->has_lease) {
        timers_read_quota(true);
        own_thread_be_punctual(); /* new threads will wait for it */
    }
}

void missed_ticks_end_lease(void *unused)
{
    (void)unused;
    if (!state->has_lease) {
        return;
    }
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread_is_paced(thread)) {
            thread_end_pacing(thread);
        }
    }
    for (struct thread *thread = recorder.ended_threads; thread; thread = thread->next) {
        thread_stop_timer(thread);
    }
    syscall(SYS_close, state->holder_fd);
    overflow_guard_remove();
    state->has_lease = false;
}

void missed_ticks_review(void)
{
    if (state->is_refused) {
        return;
    }
    if (has_tick_missed()) {
        state->lease_end_ns = clock_now() + LEASE_NS;
        if (!state->has_lease) {
            begin_lease();
        }
    }
    if (state->has_lease) {
        state->is_refused = !own_thread_is_unconfined() || !make_signal_harmless();
    }
    if (state->is_refused || clock_now() > state->lease_end_ns) {
        missed_ticks_end_lease(NULL);
    }
}

static bool may_be_paced(const struct thread *thread)
{
    return state->has_lease && thread->timer >= 0 && !thread->has_tried_fast_clock &&
           thread->hz >= LOWEST_HZ && thread->hz <= HIGHEST_HZ &&
           timers_allow_fast_clock(thread->hz);
}

static struct pace draw_pace(const struct thread *thread)
{
    uint32_t period_us = US_PER_SECOND / thread->hz;
    period_us -= period_us / DETUNING_PARTS;
    uint32_t first_us = (uint32_t)(hash_number(clock_now()) % period_us);
    return (struct pace){period_us, first_us > SHORTEST_FIRST_US ? first_us : SHORTEST_FIRST_US};
}

static void add_clock(struct thread *thread, struct pace pace)
{
    if (make_signal_harmless() && own_thread_is_unconfined()) {
        thread_begin_pacing(thread, pace);
    }
}

void missed_ticks_tend_thread(struct thread *thread)
{
    struct slot *slot = thread->slot;
    /* Relaxed: only the collector changes it. */
    uint32_t period_us = atomic_load_explicit(&slot->fast_period_us, memory_order_relaxed);
    if (thread->timer >= 0 && weigher_is_early(&slot->weigher, period_us) &&
        own_thread_is_unconfined()) {
        fast_clock_set_period(slot, thread->fast_fd, slot->weigher.pace.period_us);
    } else if (may_be_paced(thread) && !is_above_tick_rate(thread->hz) &&
               (int64_t)(clock_read(clock_of_thread(slot->tid)) / NS_PER_US) >
                   ticks_in_us(SHORT_LIFE_TICKS)) {
        add_clock(thread, draw_pace(thread));
    }
}

bool missed_ticks_thread_begins(struct thread *thread, struct first_clock *request)
{
    /* A real-time thread must not wait for the collector's turn. */
    if (!may_be_paced(thread) || state->life_us < 2 * SHORTEST_FIRST_US ||
        sched_getscheduler(0) != SCHED_OTHER) {
        return false;
    }
    *request = (struct first_clock){(pid_t)thread->log.tid, draw_pace(thread)};
    if (request->pace.first_us >= state->life_us) {
        thread->slot->weigher.covered_us = state->life_us;
    }
    return request->pace.first_us < state->life_us;
}

void missed_ticks_add_first_clock(void *request)
{
    const struct first_clock *wanted = request;
    struct thread *thread = thread_find(wanted->tid);
    if (thread && may_be_paced(thread)) {
        add_clock(thread, wanted->pace);
    }
}

/* Keeps the longest of the recent short lives. */
void missed_ticks_thread_ends(void)
{
    if (state->has_lease) {
        int64_t life_us = (int64_t)(clock_read(CLOCK_THREAD_CPUTIME_ID) / NS_PER_US);
        state->life_us -= state->life_us / LIVES_REMEMBERED;
        if (life_us > state->life_us && life_us <= ticks_in_us(SHORT_LIFE_TICKS)) {
            state->life_us = (uint32_t)life_us;
        }
    }
}
