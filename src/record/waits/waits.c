#include "waits/waits.h"

#include "base/gvisor.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/own_thread.h"
#include "process/proc_files.h"
#include "waits/probe_rate.h"
#include "waits/wait_tracker.h"

#include <string.h>

/* These keep the cost of idle threads the same, however many there are. */
#define IDLE_INTERVAL_PER_THREAD_NS (250 * NS_PER_US)
#define PIECE_PER_THREAD_NS (5 * NS_PER_MS)
#define PIECE_OF_FEW_THREADS_NS NS_PER_SECOND

#define NAME_LIFETIME_NS (50 * NS_PER_MS)
enum { NAME_LIFETIME_PER_AGE = 20 };

/* Many threads that all wake often would take a whole core, so after a burst the probes are held to
 * one part in this many. */
enum { BUDGET_PARTS = 20 };
#define BURST_NS (2 * NS_PER_SECOND)

/* Apart from the trackers, so that a round over idle threads touches little memory. */
struct schedule_entry {
    uint64_t due_ns;
    struct wait_tracker *tracker;
};

static struct {
    struct schedule_entry *schedule; /* MAX_SLOTS of them, the first `count` in use */
    size_t count;
    uint64_t next_round_ns;
    uint64_t last_round_ns;
    struct probe_rounds rounds;
    uint64_t host_cpu_ns;   /* that this round has found */
    uint64_t paid_until_ns; /* the budget that probes have used lasts until then */
} waits;

static uint64_t larger(uint64_t left, uint64_t right)
{
    return left > right ? left : right;
}

static uint64_t smaller(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

static bool is_wall(const struct recording *recording)
{
    return recording_is_active(recording) && recording->options.flags & PROF_WALL;
}

static bool is_covered(const struct thread *thread)
{
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (is_wall(each) && recording_covers(each, thread)) {
            return true;
        }
    }
    return false;
}

static void note_to_all(enum shortcoming shortcoming, const char *text)
{
    for (struct recording *each = recordings_first(); each; each = each->next) {
        if (is_wall(each)) {
            recording_note(each, shortcoming, 0, text);
        }
    }
}

static void add_tracker(struct thread *thread, uint64_t now_ns)
{
    if (thread->tracker || !is_covered(thread)) {
        return;
    }
    if (!waits.schedule) {
        waits.schedule = memory_alloc(MAX_SLOTS * sizeof *waits.schedule);
    }
    thread->tracker = waits.schedule ? memory_alloc(sizeof *thread->tracker) : NULL;
    if (!thread->tracker) {
        note_to_all(SHORTCOMING_NO_WAIT_TRACKER,
                    "the waits of some threads are missing, as memory ran out");
        return;
    }
    tracker_begin(thread->tracker, thread, now_ns);
    thread->tracker->index = waits.count;
    waits.schedule[waits.count++] = (struct schedule_entry){0, thread->tracker};
}

static void remove_tracker(struct wait_tracker *tracker)
{
    struct schedule_entry *last = &waits.schedule[--waits.count];
    last->tracker->index = tracker->index;
    waits.schedule[tracker->index] = *last;
    tracker->thread->tracker = NULL;
    tracker_release(tracker);
    memory_free(tracker, sizeof *tracker);
}

static uint64_t longest_piece_ns(void)
{
    return larger(PIECE_OF_FEW_THREADS_NS, waits.count * PIECE_PER_THREAD_NS);
}

/* It ended at some time since the last round, most likely doing what it did before. */
static void account_for_gone_thread(struct wait_tracker *tracker, uint64_t now_ns)
{
    struct probe probe = tracker->probe;
    uint64_t alive_ns = smaller(larger(probe.time_ns, waits.last_round_ns), now_ns);
    probe.time_ns = larger(probe.time_ns, alive_ns + (now_ns - alive_ns) / 2);
    uint64_t elapsed_ns = probe.time_ns - tracker->probe.time_ns;
    probe.cpu_ns += probe.activity == ACTIVITY_BLOCKED ? tracker->sampled_ns : elapsed_ns;
    probe.activity = ACTIVITY_ENDED;
    tracker_account(tracker, &probe, NULL, longest_piece_ns());
}

static void cut(struct wait_tracker *tracker, uint64_t now_ns)
{
    struct probe probe = tracker->probe;
    if (now_ns <= probe.time_ns) {
        /* There is nothing new to account for. */
    } else if (probe_clocks(&probe, now_ns)) {
        tracker_account(tracker, &probe, NULL, longest_piece_ns());
    } else {
        account_for_gone_thread(tracker, now_ns);
    }
    struct log_thread *log = &tracker->thread->log;
    if (!log->name[0] && tracker->has_run) {
        proc_read_thread_name(probe.tid, log->name, sizeof log->name);
    }
    tracker_settle(tracker);
}

static void note_what_is_lacking(const struct probe *probe, const struct blocked_thread *blocked)
{
    bool has_asked = blocked->tid != 0;
    bool is_new_wait = has_asked && probe->activity == ACTIVITY_BLOCKED;
    if ((is_new_wait && !blocked->entry.pc) ||
        (has_asked && probe->activity == ACTIVITY_UNKNOWN && !proc_is_usable())) {
        note_to_all(
            SHORTCOMING_NO_WAIT_STACKS,
            is_gvisor()
                ? "waits have no stacks, as gVisor does not show where threads wait"
                : "waits have no stacks, as /proc/self/task/TID/syscall cannot be read; mount "
                  "/proc, and after changing the user call prctl(PR_SET_DUMPABLE, 1)");
    }
    if (is_new_wait && !probe->thread_pointer && !thread_pointer_of((pid_t)syscall(SYS_gettid))) {
        note_to_all(SHORTCOMING_NO_WAIT_CONTEXTS,
                    "waits have no regions or labels, and ignore prof_thread_pause; allow the "
                    "system call get_robust_list");
    }
}

/* A thread that has not run since it was first seen has most likely been idle for long before. */
static uint64_t idle_ns(const struct wait_tracker *tracker)
{
    if (tracker->probe.activity != ACTIVITY_BLOCKED) {
        return 0;
    }
    return tracker->has_run ? tracker->age_ns : larger(tracker->age_ns, NS_PER_SECOND);
}

static void reschedule(struct wait_tracker *tracker)
{
    const struct probe *probe = &tracker->probe;
    uint64_t interval_ns = smaller(idle_ns(tracker) / 2, waits.count * IDLE_INTERVAL_PER_THREAD_NS);
    waits.schedule[tracker->index].due_ns =
        interval_ns > SHORTEST_INTERVAL_NS ? probe->time_ns + interval_ns : 0;
}

/* A thread may be renamed by another while it sleeps, mostly just after it has started. */
static uint64_t name_lifetime_ns(const struct wait_tracker *tracker)
{
    uint64_t longest_ns = waits.count * NAME_LIFETIME_NS;
    return larger(NAME_LIFETIME_NS, smaller(NAME_LIFETIME_PER_AGE * idle_ns(tracker), longest_ns));
}

/* A main thread that has ended stays listed, so nothing else would say that it has. */
static void report_end(struct wait_tracker *tracker)
{
    tracker_settle(tracker);
    struct log_event end = {.type = RECORD_THREAD_END, .time_ns = tracker->probe.time_ns};
    recordings_deliver(tracker->thread, &end);
}

/* A wait outlasts recordings, and may have been found while they wanted fewer frames, or none. */
static bool needs_deeper_walk(const struct wait_tracker *tracker, uint32_t max_depth)
{
    return tracker->probe.activity == ACTIVITY_BLOCKED && !tracker->blocked_at.is_whole &&
           tracker->walked_depth < max_depth;
}

static void note_walk(struct wait_tracker *tracker, const struct probe *probe,
                      const struct blocked_thread *blocked, uint32_t max_depth)
{
    if (!blocked->tid || probe->activity != ACTIVITY_BLOCKED) {
        return;
    }
    if (tracker->probe.activity == ACTIVITY_BLOCKED && probe->cpu_ns == tracker->probe.cpu_ns) {
        snapshot_set(&tracker->blocked_at, &blocked->stack, &blocked->context); /* the same wait */
    }
    tracker->walked_depth = max_depth;
}

/* Returns false if the thread is gone. */
static bool probe_thread(struct thread *thread, uint64_t now_ns)
{
    struct probe probe = thread->tracker->probe;
    bool wants_name = now_ns >= thread->tracker->name_due_ns;
    /* Relaxed: the lock orders it. */
    uint32_t max_depth = atomic_load_explicit(&sampler.max_depth, memory_order_relaxed);
    if (needs_deeper_walk(thread->tracker, max_depth)) {
        probe.activity = ACTIVITY_UNKNOWN;
    }
    struct blocked_thread blocked = {0};
    char name[LOG_THREAD_NAME_SIZE] = "";

    recorder_unlock();
    bool exists = probe_activity(&probe, &blocked, max_depth);
    bool has_name = wants_name && proc_read_thread_name(probe.tid, name, sizeof name);
    recorder_lock();

    struct wait_tracker *tracker = thread->tracker;
    if (!tracker || (exists && (probe.time_ns <= tracker->probe.time_ns ||
                                probe.cpu_ns < tracker->probe.cpu_ns))) {
        return true; /* the thread's end or a cut has overtaken this probe */
    }
    if (!exists) {
        account_for_gone_thread(tracker, clock_now());
        tracker_settle(tracker);
        return false;
    }
    if (has_name) {
        memcpy(thread->log.name, name, sizeof name);
    }
    if (probe.cpu_ns != tracker->probe.cpu_ns) {
        tracker->name_due_ns = smaller(tracker->name_due_ns, probe.time_ns + NAME_LIFETIME_NS);
    }
    waits.host_cpu_ns += probe.cpu_ns - tracker->probe.cpu_ns;
    note_what_is_lacking(&probe, &blocked);
    note_walk(tracker, &probe, &blocked, max_depth);
    tracker_account(tracker, &probe, &blocked, longest_piece_ns());
    if (wants_name) {
        tracker->name_due_ns = probe.time_ns + name_lifetime_ns(tracker);
    }
    if (probe.activity == ACTIVITY_ENDED) {
        report_end(tracker);
    }
    reschedule(tracker);
    return true;
}

static uint64_t mean_interval_ns(uint64_t now_ns)
{
    uint64_t interval_ns = LONGEST_INTERVAL_NS;
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (is_wall(each)) {
            uint64_t age_ns = each->start_ns ? now_ns - smaller(each->start_ns, now_ns) : 0;
            interval_ns =
                smaller(interval_ns, probe_interval_ns(&waits.rounds, each->options.hz, age_ns));
        }
    }
    return interval_ns;
}

/* At random, so that the probes cannot fall into step with a periodic thread. */
static void schedule_next_round(uint64_t began_ns, uint64_t cost_ns)
{
    probe_rounds_add(&waits.rounds, smaller(began_ns - waits.last_round_ns, NS_PER_SECOND),
                     waits.host_cpu_ns, cost_ns);
    waits.host_cpu_ns = 0;
    uint64_t interval_ns = mean_interval_ns(began_ns);
    uint64_t planned_ns = began_ns + interval_ns / 2 + hash_number(began_ns) % interval_ns;
    waits.paid_until_ns = larger(waits.paid_until_ns, began_ns) + cost_ns * BUDGET_PARTS;
    if (waits.next_round_ns == NEVER) { /* or else a recording has just asked for a round */
        waits.next_round_ns = larger(planned_ns + BURST_NS, waits.paid_until_ns) - BURST_NS;
    }
    waits.last_round_ns = began_ns;
}

bool waits_probe_threads(void)
{
    uint64_t began_ns = clock_now();
    if (waits.count == 0 || began_ns < waits.next_round_ns) {
        return true;
    }
    if (waits.last_round_ns == 0) {
        /* Or it gets the CPU that the host gives up, and finds the start of every short wait. */
        own_thread_be_punctual();
    }
    bool do_all_exist = true;
    uint64_t cpu_before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    waits.next_round_ns = NEVER;
    /* Downwards, since a tracker that is removed gives its place to the last. */
    for (size_t i = waits.count; i > 0; i = smaller(i - 1, waits.count)) {
        const struct schedule_entry *entry = &waits.schedule[i - 1];
        if (entry->due_ns > began_ns) {
            continue;
        }
        if (!is_covered(entry->tracker->thread)) {
            remove_tracker(entry->tracker);
        } else if (entry->tracker->probe.activity != ACTIVITY_ENDED) {
            do_all_exist &= probe_thread(entry->tracker->thread, began_ns);
        }
    }
    schedule_next_round(began_ns, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
    return do_all_exist;
}

uint64_t waits_next_probe_ns(void)
{
    return waits.count ? waits.next_round_ns : NEVER;
}

void waits_cut(uint64_t now_ns)
{
    for (size_t i = 0; i < waits.count; i++) {
        cut(waits.schedule[i].tracker, now_ns);
    }
}

void waits_cut_thread(struct thread *thread)
{
    if (thread && thread->tracker) {
        cut(thread->tracker, clock_now());
    }
}

uint64_t waits_reported_until_ns(uint64_t latest_ns)
{
    for (size_t i = 0; i < waits.count; i++) {
        latest_ns = smaller(latest_ns, tracker_reported_until_ns(waits.schedule[i].tracker));
    }
    return latest_ns;
}

void waits_begin(uint64_t now_ns)
{
    waits_cut(now_ns);
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        add_tracker(thread, now_ns);
    }
    for (size_t i = 0; i < waits.count; i++) {
        waits.schedule[i].due_ns = 0;
        waits.schedule[i].tracker->piece_ns = 0;
    }
    waits.next_round_ns = 0;
    wakeup_send(&sampler.collector_wakeup);
}

void waits_track(struct thread *thread)
{
    bool was_idle = waits.count == 0;
    add_tracker(thread, clock_now());
    if (was_idle && waits.count) {
        wakeup_send(&sampler.collector_wakeup);
    }
}

void waits_thread_ends(struct thread *thread)
{
    if (thread->tracker) {
        cut(thread->tracker, clock_now());
        remove_tracker(thread->tracker);
    }
}

void waits_note_cpu(struct thread *thread, const struct log_event *event)
{
    if (thread->tracker) {
        tracker_note_cpu(thread->tracker, event->weight_us * NS_PER_US,
                         event->type == RECORD_SAMPLE ? &event->stack : NULL, &event->context);
        waits.schedule[thread->tracker->index].due_ns = 0;
        if (event->type == RECORD_SAMPLE) { /* which keep the name fresh */
            thread->tracker->name_due_ns = event->time_ns + NAME_LIFETIME_NS;
        }
    }
}

void waits_forget_hidden_modules(void)
{
    for (size_t i = 0; i < waits.count; i++) {
        tracker_forget_hidden_modules(waits.schedule[i].tracker);
    }
}

void waits_release(void)
{
    memory_free(waits.schedule, MAX_SLOTS * sizeof *waits.schedule);
    assert(waits.count == 0);
    blocked_thread_release();
    memset(&waits, 0, sizeof waits);
}

void waits_reset_after_fork(void)
{
    blocked_thread_reset_after_fork();
    memset(&waits, 0, sizeof waits);
}
