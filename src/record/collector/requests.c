#include "collector/requests.h"

#include "base/own_thread.h"
#include "collector/boundaries.h"
#include "collector/collector.h"
#include "collector/cpu_accounting.h"
#include "collector/discovery.h"
#include "collector/drain.h"
#include "collector/missed_ticks.h"
#include "collector/sampling_rates.h"
#include "collector/span_harvest.h"
#include "process/thread_files.h"
#include "sampler/signal_setup.h"
#include "waits/waits.h"

void request_begin(struct recording *recording)
{
    bool covers_process = recording_covers(recording, NULL);
    if (!recording_is_active(recording)) {
        return;
    }
    own_thread_report_cpu(); /* the starter's so far is not within the recording */
    if (covers_process && recording->options.flags & PROF_WALL &&
        recording->state == RECORDING_STARTING) {
        discovery_suspect(); /* an idle thread that took another's place would go unnoticed */
    }
    if (!rates_are_ready_for(recording) || (covers_process && discovery_is_due()) ||
        !boundary_begin(recording)) {
        collector_run(boundaries_begin_all, NULL);
    } else if (covers_process && discovery_expect_threads()) {
        wakeup_send(&sampler.collector_wakeup);
    }
}

/* Takes it one step towards being closed, or waits for another thread to. */
static void move_on(struct recording *recording)
{
    if (recording->state < RECORDING_ENDED) {
        collector_run(NULL, NULL);
    } else if (recording->state == RECORDING_ENDED) {
        recording_close(recording);
    } else {
        recorder_await_change();
    }
}

void request_stop(struct recording *recording, enum end_reason reason, bool has_stack)
{
    recording->enables = 0;
    recording->is_being_stopped = true;
    recording->end_reason = recording->end_reason ? recording->end_reason : reason;
    if (has_stack && boundary_end(recording) && drain_is_complete()) {
        recording_write_end(recording);
    }
    while (recording->state != RECORDING_CLOSED) {
        move_on(recording);
    }
}

/* Only its listener may touch a viewer's output. */
static bool is_viewer(const struct recording *recording)
{
    return recording->output && recording->output->is_never_awaited;
}

void request_stop_all(enum end_reason reason)
{
    uint64_t later_handle = recordings_new_handle();
    for (struct recording *each = recordings_first(); each; each = each->next) {
        each->end_reason = each->end_reason || is_viewer(each) ? each->end_reason : reason;
    }
    struct recording *each = recordings_first();
    while (each) {
        if (each->handle < later_handle && each->state != RECORDING_CLOSED && !is_viewer(each)) {
            uint64_t handle = each->handle;
            move_on(each);
            each = recording_find(handle); /* another thread may have destroyed it meanwhile */
            each = each ? each : recordings_first();
        } else {
            each = each->next;
        }
    }
}

struct membership {
    uint64_t handle;
    pid_t tid;
    uint64_t enables;
    bool has_failed;
};

static void set_membership(void *argument)
{
    struct membership *wanted = argument;
    struct recording *recording = recording_find(wanted->handle);
    struct thread *thread = thread_find(wanted->tid);
    if (!recording || !thread) {
        return;
    }
    if (is_on_collector) {
        accounting_settle_thread(thread);
        waits_cut_thread(thread);
        spans_harvest();
    }
    if (wanted->enables) {
        wanted->has_failed =
            !number_map_put(&recording->members, thread->log.serial, wanted->enables);
        waits_track(thread);
    } else {
        number_map_remove(&recording->members, thread->log.serial);
        boundaries_linger();
    }
}

static bool needs_settling(const struct thread *thread)
{
    return thread->tracker || !accounting_is_thread_settled(thread);
}

bool request_membership(struct recording *recording, bool is_enable)
{
    struct thread *caller =
        is_enable ? discovery_add_caller() : thread_find((pid_t)syscall(SYS_gettid));
    uint64_t before = caller ? number_map_get(&recording->members, caller->log.serial) : 0;
    if (!caller || (!is_enable && !before)) {
        return !is_enable;
    }
    struct membership wanted = {recording->handle, (pid_t)caller->log.tid,
                                is_enable ? before + 1 : before - 1, false};
    /* A thread's samples go to the recordings that it is in when they are drained. */
    if (recording->state == RECORDING_RUNNING && (!before || !wanted.enables) &&
        (needs_settling(caller) || recording->options.flags & PROF_SPANS ||
         ring_used(&caller->slot->ring))) {
        collector_run(set_membership, &wanted);
    } else {
        set_membership(&wanted);
    }
    return !wanted.has_failed;
}

static void end_thread(void *tid)
{
    struct thread *thread = thread_find(*(pid_t *)tid);
    if (thread && !thread->has_ended && is_on_collector) {
        accounting_settle_thread(thread);
    }
    if (thread && !thread->has_ended) {
        discovery_end_thread(thread);
    }
}

void request_thread_begin(void)
{
    struct thread *thread = rate_for_new_threads() ? discovery_add_caller() : NULL;
    struct first_clock wanted;
    if (thread && missed_ticks_thread_begins(thread, &wanted)) {
        collector_run(missed_ticks_add_first_clock, &wanted);
    }
}

void request_thread_end(void)
{
    missed_ticks_thread_ends();
    pid_t tid = (pid_t)syscall(SYS_gettid);
    const struct thread *thread = thread_find(tid);
    if (thread && !thread->has_ended && needs_settling(thread)) {
        collector_run(end_thread, &tid);
    } else {
        end_thread(&tid);
    }
}

void request_reserved_signal(void)
{
    if (collector.run.is_running) {
        collector_run(rates_move_to_reserved_signal, NULL);
    } else {
        signal_move_to_reserved();
    }
}

void request_no_overflow_guard(void)
{
    if (collector.run.missed_ticks.has_lease) {
        collector_run(missed_ticks_end_lease, NULL);
    }
}

static void keep_thread_files(void *unused)
{
    (void)unused;
    for (const struct thread *each = threads_first(); each; each = each->next) {
        thread_files_keep((pid_t)each->log.tid);
    }
}

void request_kept_thread_files(void)
{
    if (collector.run.is_running) {
        collector_run(keep_thread_files, NULL);
    }
}

bool request_collector_stop(void)
{
    while (collector.run.is_running && !recordings_first()) {
        collector.run.skips_lingering = true;
        wakeup_send(&sampler.collector_wakeup);
        recorder_await_change();
    }
    return !collector.run.is_running;
}
