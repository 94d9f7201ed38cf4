#include "collector/cpu_accounting.h"

#include "base/own_thread.h"
#include "collector/discovery.h"
#include "collector/missed_ticks.h"
#include "collector/thread_timers.h"
#include "process/proc_files.h"
#include "process/thread_state.h"
#include "sampler/handler.h"
#include "sampler/pause.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <stdlib.h>

enum {
    /* Less than this is most likely just waiting for the next tick. */
    NOTICEABLE_US = 20000,
    /* A timer that is silent for this long is not merely missing ticks. */
    SILENCE_US = 200000,
    SMALLEST_REPORT_US = 1000,
    FEW_RECORDINGS = 16,
};

/* The kernel adds up every thread's clock for a reading, and an audit reads each, so both come less
 * often when there are many. */
#define READING_INTERVAL_PER_THREAD_NS (NS_PER_MS / 2)
#define AUDIT_INTERVAL_NS (80 * NS_PER_MS)
#define AUDIT_INTERVAL_PER_THREAD_NS (2 * NS_PER_MS)

#define FRESH_READINGS_NS NS_PER_MS

static struct accounting_state *const accounting = &collector.run.accounting;

enum coverage { COVERS_NOTHING, COVERS_CHOSEN_THREADS, COVERS_PROCESS };

static enum coverage current_coverage(void)
{
    if (recorder.demand.running_for_process > 0) {
        return COVERS_PROCESS;
    }
    return recorder.demand.running > 0 ? COVERS_CHOSEN_THREADS : COVERS_NOTHING;
}

/* Our threads' time is as they last reported it. */
static enum coverage read_clocks(void)
{
    enum coverage coverage = current_coverage();
    uint64_t cpu_reading = unpaused_cpu_reading();
    uint64_t own_cpu_us = own_threads_cpu_ns() / NS_PER_US;
    uint64_t weighed_us =
        atomic_load_explicit(&sampler.weighed_us, memory_order_relaxed); /* a sum */
    int64_t unpaused_us = pause_readings_apart_us(accounting->cpu_reading, cpu_reading);
    int64_t own_us = is_process_paused() ? 0 : (int64_t)(own_cpu_us - accounting->own_cpu_us);
    if (coverage != COVERS_NOTHING) {
        accounting->unpaused_us += unpaused_us;
        accounting->overhead_us += (uint64_t)own_us;
    }
    if (coverage == COVERS_PROCESS) {
        accounting->balance_us +=
            unpaused_us - own_us - (int64_t)(weighed_us - accounting->weighed_us);
    }
    accounting->cpu_reading = cpu_reading;
    accounting->own_cpu_us = own_cpu_us;
    accounting->weighed_us = weighed_us;
    accounting->read_at_ns = clock_now();
    return coverage;
}

static enum coverage take_readings(void)
{
    own_thread_report_cpu();
    return read_clocks();
}

static bool is_paused(const struct thread *thread)
{
    uint64_t state;
    uintptr_t thread_pointer = thread_pointer_of((pid_t)thread->log.tid);
    return thread_local_read(thread_pointer, thread_pause_state(), &state, sizeof state) &&
           is_paused_state(state);
}

/* Reports no more than `*budget_us`, since a thread's clock does not stop for pauses. */
static void report_unsampled(struct thread *thread, int64_t amount_us, enum loss_reason reason,
                             int64_t *budget_us)
{
    amount_us = amount_us < *budget_us ? amount_us : *budget_us;
    if (amount_us <= 0) {
        return;
    }
    *budget_us -= amount_us;
    if (thread && is_paused(thread)) {
        return;
    }
    if (thread && !thread->log.name[0]) {
        proc_read_thread_name((pid_t)thread->log.tid, thread->log.name, sizeof thread->log.name);
    }
    struct log_event loss = {
        .type = RECORD_LOSS,
        .time_ns = clock_now(),
        .weight_us = (uint64_t)amount_us,
        .loss.reason = reason,
    };
    recordings_deliver(thread, &loss);
}

/* Why a thread gets no signals, or 0 if one may well be on its way. */
static enum loss_reason reason_for_silence(const struct thread *thread, bool is_long)
{
    if (thread->timer < 0) {
        return collector.run.rates.is_handler_replaced ? LOSS_HANDLER_REPLACED : LOSS_NO_TIMER;
    }
    uint64_t blocked;
    proc_read_thread_status((pid_t)thread->log.tid, "SigBlk:", 16, &blocked);
    /* Our handler and the C library block even the latter's own signal, but only for a moment. */
    bool is_passing = (sampler.is_never_blocked || blocked & signal_bit(CANCEL_SIGNAL)) && !is_long;
    if (blocked & signal_bit(sampling_signal()) && !is_passing) {
        return LOSS_SIGNAL_BLOCKED;
    }
    return is_long ? LOSS_NOT_COVERED : 0;
}

/* Returns the time that the thread's next signal should account for. */
static int64_t audit_thread(struct thread *thread, int64_t *budget_us)
{
    assert(is_on_collector);
    report_unsampled(thread, (int64_t)thread->uncovered_us, thread->uncovered_reason, budget_us);
    thread->uncovered_us = 0;
    if (thread->hz == 0) {
        return 0;
    }
    int64_t gap_us = thread_unweighed_us(thread);
    int64_t period_us = (int64_t)(US_PER_SECOND / thread->hz);
    if (thread->timer >= 0 && llabs(gap_us) < NOTICEABLE_US + period_us) {
        return gap_us;
    }
    if (thread->timer >= 0 && !timer_has_thread(thread->timer)) {
        discovery_end_thread(thread); /* if its id has a clock, that is a newer thread's */
        discovery_suspect();
        return 0;
    }
    enum loss_reason reason =
        gap_us > 0 ? reason_for_silence(thread, gap_us > SILENCE_US + period_us) : 0;
    if (!reason) {
        missed_ticks_tend_thread(thread);
        return gap_us > 0 ? gap_us : 0;
    }
    report_unsampled(thread, gap_us, reason, budget_us);
    thread->written_off_us += (uint64_t)gap_us;
    /* A signal that was ignored for a moment can have stopped the timer. */
    if (reason == LOSS_NO_TIMER || reason == LOSS_NOT_COVERED) {
        thread_set_rate(thread, thread->hz);
        missed_ticks_tend_thread(thread);
    }
    return 0;
}

static void audit(int64_t *budget_us)
{
    accounting->awaited_us = 0;
    struct thread *next;
    for (struct thread *thread = threads_first(); thread; thread = next) {
        next = thread->next;
        accounting->awaited_us += audit_thread(thread, budget_us);
    }
    accounting->unpaused_us = 0;
    accounting->next_audit_ns =
        clock_now() + AUDIT_INTERVAL_NS + threads_count() * AUDIT_INTERVAL_PER_THREAD_NS;
}

static void report_overhead(uint64_t least_us)
{
    if (accounting->overhead_us >= least_us) {
        struct log_event overhead = {
            .type = RECORD_OVERHEAD,
            .time_ns = clock_now(),
            .weight_us = accounting->overhead_us,
        };
        recordings_deliver(NULL, &overhead);
        accounting->overhead_us = 0;
    }
}

void accounting_tend(void)
{
    if (clock_now() < accounting->next_reading_ns) {
        return;
    }
    missed_ticks_review();
    accounting->next_reading_ns = clock_now() + threads_count() * READING_INTERVAL_PER_THREAD_NS;
    bool are_fresh = clock_now() < accounting->read_at_ns + FRESH_READINGS_NS;
    bool covers_process = (are_fresh ? current_coverage() : take_readings()) == COVERS_PROCESS;
    int64_t *budget_us = covers_process ? &accounting->balance_us : &accounting->unpaused_us;
    int64_t suspect_us = *budget_us - (covers_process ? accounting->awaited_us : 0);
    if (suspect_us > NOTICEABLE_US && clock_now() >= accounting->next_audit_ns) {
        audit(budget_us);
        if (covers_process) {
            discovery_suspect();
            /* Some is held back, as the threads' signals may yet outweigh their share. */
            report_unsampled(NULL, *budget_us - accounting->awaited_us - NOTICEABLE_US / 2,
                             LOSS_NOT_COVERED, budget_us);
        }
    }
    /* Writing one report to every recording must not cost enough for the next. */
    report_overhead(SMALLEST_REPORT_US * (1 + (uint64_t)recorder.demand.running / FEW_RECORDINGS));
}

bool accounting_settle(void)
{
    accounting->next_reading_ns = clock_now() + threads_count() * READING_INTERVAL_PER_THREAD_NS;
    bool covers_process = take_readings() == COVERS_PROCESS;
    int64_t *budget_us = covers_process ? &accounting->balance_us : &accounting->unpaused_us;
    if (*budget_us > NOTICEABLE_US || collector.run.rates.is_handler_replaced) {
        if (!is_on_collector) {
            return false;
        }
        audit(budget_us);
    }
    /* These events go to every recording. With many, less than a sample's worth is left for the
     * next time, or else each begin and end would write to all the others. */
    bool is_exact = recorder.demand.running_for_process <= FEW_RECORDINGS;
    if (covers_process && (is_exact || *budget_us >= SMALLEST_REPORT_US)) {
        report_unsampled(NULL, *budget_us, LOSS_NOT_COVERED, budget_us);
        accounting->awaited_us = 0;
    }
    report_overhead(is_exact ? 1 : SMALLEST_REPORT_US);
    return true;
}

bool accounting_is_thread_settled(const struct thread *thread)
{
    return !thread->uncovered_us &&
           (!thread->hz || (thread->timer >= 0 && thread_unweighed_us(thread) < NOTICEABLE_US));
}

void accounting_settle_thread(struct thread *thread)
{
    audit_thread(thread, take_readings() == COVERS_PROCESS ? &accounting->balance_us
                                                           : &accounting->unpaused_us);
}

uint64_t accounting_unreported_part(struct thread *thread, uint64_t unsampled_us)
{
    uint64_t reported_us =
        thread->written_off_us < unsampled_us ? thread->written_off_us : unsampled_us;
    thread->written_off_us -= reported_us;
    if (current_coverage() == COVERS_PROCESS) {
        accounting->balance_us += (int64_t)reported_us; /* it has been taken off twice */
    }
    return unsampled_us - reported_us;
}

bool accounting_is_short(void)
{
    if (clock_now() < accounting->next_reading_ns || current_coverage() != COVERS_PROCESS) {
        return false;
    }
    int64_t before_us = accounting->balance_us;
    read_clocks(); /* the collector has only just woken */
    return accounting->balance_us - before_us > (int64_t)(tick_ns() / NS_PER_US);
}

void accounting_report_start_up(struct recording *recording, struct start_up_time time)
{
    if (recording->state != RECORDING_RUNNING) {
        return;
    }
    accounting->balance_us += (int64_t)(time.timed_ns / NS_PER_US);
    struct log_event event = {
        .type = RECORD_LOSS,
        .time_ns = recording->start_ns,
        .weight_us = time.loading_ns / NS_PER_US,
        .loss.reason = LOSS_START_UP,
    };
    recording_write(recording, &event);
    if (time.untimed_ns) {
        event.weight_us = time.untimed_ns / NS_PER_US;
        event.loss.reason = LOSS_NOT_COVERED;
        recording_write(recording, &event);
    }
    event.type = RECORD_OVERHEAD;
    event.weight_us = time.own_ns / NS_PER_US;
    recording_write(recording, &event);
}
