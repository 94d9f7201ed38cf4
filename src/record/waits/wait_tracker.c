#include "waits/wait_tracker.h"

#include "base/clock.h"
#include "recording/recording.h"
#include "sampler/pause.h"

/* A shorter wait makes a single record. */
#define FIRST_PIECE_NS (30 * NS_PER_MS)
#define SHORTEST_QUEUE_PIECE_NS NS_PER_MS
/* Less than this is the noise of reading two clocks. */
#define NOISE_NS INT64_C(20000)
/* How far a balance may stray before it is reported without a stack, or forgotten. */
#define MOST_CARRIED_NS INT64_C(40000000)

/* No probe is this late unless the collector stood still too, as it does in a stopped process. */
#define SHORTEST_STOP_NS INT64_C(200000000)

enum {
    PIECE_GROWTH = 4,
    /* A thread that is found running this often in a row may never block at all. */
    STEADY_PROBES = 4,
};

static const struct stack_snapshot unknown_stack;

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
    value = value < highest ? value : highest;
    return value > lowest ? value : lowest;
}

void tracker_begin(struct wait_tracker *tracker, struct thread *thread, uint64_t now_ns)
{
    *tracker = (struct wait_tracker){.thread = thread, .reported_until_ns = now_ns};
    tracker->probe.tid = (pid_t)thread->log.tid;
    tracker->probe.time_ns = now_ns; /* even if the thread is gone already */
    probe_clocks(&tracker->probe, now_ns);
    tracker->process_paused_us = paused_us_until(process_pause_state(), now_ns);
    tracker->thread_paused_us = paused_us_until(tracker->probe.thread_pause_state, now_ns);
}

void tracker_release(struct wait_tracker *tracker)
{
    snapshot_clear(&tracker->blocked_at);
    snapshot_clear(&tracker->sampled_at);
}

/* Lays the piece as near to `until_ns` as the one before and the present allow. */
static void report(struct wait_tracker *tracker, struct log_event *wait, uint64_t length_ns,
                   uint64_t until_ns)
{
    uint64_t earliest_ns = tracker->reported_until_ns + length_ns;
    until_ns = until_ns > earliest_ns ? until_ns : earliest_ns;
    wait->type = RECORD_WAIT;
    wait->time_ns = until_ns < tracker->probe.time_ns ? until_ns : tracker->probe.time_ns;
    wait->weight_us = (length_ns + NS_PER_US / 2) / NS_PER_US;
    if (wait->weight_us) {
        tracker->reported_until_ns = wait->time_ns;
        recordings_deliver(tracker->thread, wait);
    }
}

/* `seen` is the last probe that found the thread in this wait. */
static void report_wait(struct wait_tracker *tracker, const struct probe *seen)
{
    struct log_event wait = {
        .wait.state = seen->mutex ? WAIT_ON_MUTEX : WAIT_BLOCKED,
        .wait.holder_tid = seen->holder_tid,
        .wait.age_us = tracker->age_ns / NS_PER_US,
        .wait.lock_address = seen->mutex,
        .wait.is_on_disk = seen->is_on_disk,
    };
    snapshot_describe(&tracker->blocked_at, &wait);
    report(tracker, &wait, tracker->unreported_ns, tracker->unreported_until_ns);
    tracker->unreported_ns = 0;
}

static void report_queue(struct wait_tracker *tracker, uint64_t until_ns)
{
    struct log_event wait = {.wait.state = WAIT_FOR_CPU};
    wait.wait.age_us = tracker->unreported_queue_ns / NS_PER_US;
    snapshot_describe(tracker->was_last_seen_blocked ? &tracker->blocked_at : &tracker->sampled_at,
                      &wait);
    report(tracker, &wait, tracker->unreported_queue_ns, until_ns);
    tracker->unreported_queue_ns = 0;
}

static bool may_have_blocked(struct wait_tracker *tracker)
{
    uint64_t before = tracker->block_count;
    return !thread_block_count(tracker->probe.tid, &tracker->block_count) ||
           tracker->block_count != before;
}

/* Either every probe has missed its waits, or a hypervisor had the CPU, which no run queue shows.
 */
static void report_owed(struct wait_tracker *tracker)
{
    uint64_t owed_ns = (uint64_t)tracker->owed_ns;
    tracker->owed_ns = 0;
    if (tracker->has_run && !may_have_blocked(tracker)) {
        tracker->unreported_queue_ns += owed_ns;
        return;
    }
    struct log_event wait = {.wait.state = WAIT_BLOCKED};
    if (tracker->owed_at_once_ns >= SHORTEST_STOP_NS) {
        wait.wait.age_us = (uint64_t)tracker->owed_at_once_ns / NS_PER_US;
    }
    snapshot_describe(&unknown_stack, &wait);
    report(tracker, &wait, owed_ns, tracker->probe.time_ns);
}

static uint64_t take_owed(struct wait_tracker *tracker, int64_t most_ns)
{
    int64_t taken_ns = clamp(tracker->owed_ns, 0, most_ns);
    tracker->owed_ns -= taken_ns;
    tracker->owed_at_once_ns = clamp(tracker->owed_at_once_ns, 0, tracker->owed_ns);
    return (uint64_t)taken_ns;
}

/* The time between two probes. */
struct stretch {
    uint64_t start_ns;
    uint64_t end_ns; /* or when a pause that still lasts began */
    int64_t off_cpu_ns;
    bool has_pause;
    bool starts_paused;
    bool ends_paused;
};

/* A state is read after the probe's time, and may hold a pause that went on meanwhile. What does
 * not fit in this stretch is left for the next. */
static int64_t take_paused_us(uint64_t *reading, uint64_t state, uint64_t now_ns,
                              int64_t elapsed_ns)
{
    int64_t paused_us = pause_readings_apart_us(*reading, paused_us_until(state, now_ns));
    paused_us = clamp(paused_us, 0, elapsed_ns / (int64_t)NS_PER_US + 1);
    *reading += (uint64_t)paused_us;
    return paused_us;
}

static struct stretch measure(struct wait_tracker *tracker, const struct probe *before,
                              const struct probe *probe)
{
    uint64_t process_state = process_pause_state();
    int64_t elapsed_ns = (int64_t)(probe->time_ns - before->time_ns);
    int64_t paused_us =
        take_paused_us(&tracker->process_paused_us, process_state, probe->time_ns, elapsed_ns) +
        take_paused_us(&tracker->thread_paused_us, probe->thread_pause_state, probe->time_ns,
                       elapsed_ns);
    int64_t unpaused_ns = clamp(elapsed_ns - paused_us * (int64_t)NS_PER_US, 0, elapsed_ns);
    bool ends_paused = is_paused_state(process_state) || is_paused_state(probe->thread_pause_state);
    struct stretch stretch = {
        .start_ns = before->time_ns,
        .end_ns = ends_paused ? before->time_ns + (uint64_t)unpaused_ns : probe->time_ns,
        .off_cpu_ns = elapsed_ns - (int64_t)(probe->cpu_ns - before->cpu_ns),
        .has_pause = paused_us > 0,
        .starts_paused = tracker->is_paused,
        .ends_paused = ends_paused,
    };
    if (stretch.has_pause) {
        /* A thread's clock runs on in a pause, so only its samples tell its CPU time outside.
         * Pauses are timed in whole microseconds. */
        unpaused_ns = unpaused_ns > (int64_t)NS_PER_US ? unpaused_ns : 0;
        int64_t sampled_ns = probe->cpu_ns == before->cpu_ns ? 0 : (int64_t)tracker->sampled_ns;
        stretch.off_cpu_ns = clamp(unpaused_ns - sampled_ns, INT64_MIN, stretch.off_cpu_ns);
    }
    tracker->is_paused = ends_paused;
    tracker->sampled_ns = 0;
    return stretch;
}

static void lengthen_wait(struct wait_tracker *tracker, uint64_t length_ns, uint64_t until_ns)
{
    tracker->age_ns += length_ns;
    tracker->unreported_ns += length_ns;
    tracker->unreported_until_ns = length_ns ? until_ns : tracker->unreported_until_ns;
}

static void continue_wait(struct wait_tracker *tracker, const struct probe *before,
                          const struct stretch *stretch)
{
    bool has_new_holder = tracker->probe.holder_tid != before->holder_tid;
    if (has_new_holder || stretch->has_pause) {
        report_wait(tracker, before);
        tracker->piece_ns = 0;
    }
    int64_t most_ns = stretch->ends_paused ? stretch->off_cpu_ns : INT64_MAX;
    lengthen_wait(tracker, take_owed(tracker, most_ns), stretch->end_ns);
}

static void take_queue_time(struct wait_tracker *tracker, const struct probe *before,
                            const struct stretch *stretch)
{
    const struct probe *probe = &tracker->probe;
    if (before->has_queued_ns && !stretch->has_pause) {
        tracker->queue_credit_ns += (int64_t)(probe->queued_ns - before->queued_ns);
    }
    /* The kernel counts a stay in the queue only once it is over. */
    bool is_starved = probe->cpu_ns == before->cpu_ns && probe->activity == ACTIVITY_RUNNING;
    int64_t known_ns = is_starved ? stretch->off_cpu_ns : tracker->queue_credit_ns;
    uint64_t taken_ns = take_owed(tracker, known_ns);
    tracker->unreported_queue_ns += taken_ns;
    tracker->queue_credit_ns =
        clamp(tracker->queue_credit_ns - (int64_t)taken_ns, INT64_MIN, MOST_CARRIED_NS);
}

static void begin_wait(struct wait_tracker *tracker, const struct blocked_thread *blocked,
                       const struct stretch *stretch)
{
    snapshot_set(&tracker->blocked_at, &blocked->stack, &blocked->context);
    tracker->was_last_seen_blocked = !stretch->ends_paused;
    tracker->running_probes = 0;
    tracker->age_ns = 0;
    tracker->piece_ns = tracker->piece_ns ? FIRST_PIECE_NS : 0;
    if (!stretch->ends_paused) {
        lengthen_wait(tracker, take_owed(tracker, INT64_MAX), stretch->end_ns);
        /* What earlier probes left owing belongs to waits like this one, but not to its age. */
        tracker->age_ns = (uint64_t)clamp(stretch->off_cpu_ns, 0, (int64_t)tracker->age_ns);
    }
}

static void note_running(struct wait_tracker *tracker)
{
    tracker->running_probes++;
    bool is_due = tracker->running_probes == STEADY_PROBES || !tracker->has_block_count;
    if (is_due && tracker->owed_at_once_ns < SHORTEST_STOP_NS) {
        tracker->has_block_count = true;
        may_have_blocked(tracker); /* so that the next answer is about the time from now on */
    }
}

static void account_for_change(struct wait_tracker *tracker, const struct probe *before,
                               const struct blocked_thread *blocked, const struct stretch *stretch)
{
    bool is_blocked = tracker->probe.activity == ACTIVITY_BLOCKED;
    take_queue_time(tracker, before, stretch);
    if (before->activity == ACTIVITY_BLOCKED) {
        int64_t share_ns = is_blocked ? tracker->owed_ns / 2 : tracker->owed_ns;
        uint64_t rest_ns = stretch->starts_paused ? 0 : take_owed(tracker, share_ns);
        lengthen_wait(tracker, rest_ns, stretch->start_ns + rest_ns);
        report_wait(tracker, before);
    }
    if (tracker->probe.activity == ACTIVITY_RUNNING) {
        note_running(tracker);
    }
    int64_t patience_ns = STEADY_PROBES * (int64_t)(tracker->probe.time_ns - stretch->start_ns);
    if (!is_blocked && tracker->owed_ns > MOST_CARRIED_NS && tracker->owed_ns > patience_ns) {
        report_owed(tracker);
    }
    if (tracker->unreported_queue_ns >= SHORTEST_QUEUE_PIECE_NS) {
        uint64_t blocked_ns = is_blocked ? (uint64_t)clamp(tracker->owed_ns, 0, INT64_MAX) : 0;
        report_queue(tracker, stretch->end_ns - blocked_ns);
    }
    if (is_blocked) {
        begin_wait(tracker, blocked, stretch);
    }
}

void tracker_account(struct wait_tracker *tracker, const struct probe *probe,
                     const struct blocked_thread *blocked, uint64_t longest_piece_ns)
{
    struct probe before = tracker->probe;
    struct stretch stretch = measure(tracker, &before, probe);
    tracker->probe = *probe;
    tracker->has_run |= probe->cpu_ns != before.cpu_ns || probe->activity == ACTIVITY_RUNNING;
    if (before.activity == ACTIVITY_ENDED) {
        return;
    }
    tracker->owed_at_once_ns =
        clamp(tracker->owed_at_once_ns, stretch.off_cpu_ns, tracker->owed_ns);
    tracker->owed_ns = clamp(tracker->owed_ns + stretch.off_cpu_ns, -MOST_CARRIED_NS, INT64_MAX);
    if (before.activity == ACTIVITY_BLOCKED && probe->activity == ACTIVITY_BLOCKED &&
        probe->cpu_ns == before.cpu_ns) {
        continue_wait(tracker, &before, &stretch);
    } else {
        account_for_change(tracker, &before, blocked, &stretch);
    }
    if (tracker->unreported_ns && tracker->unreported_ns >= tracker->piece_ns) {
        report_wait(tracker, probe);
        uint64_t grown_ns = PIECE_GROWTH * (tracker->piece_ns ? tracker->piece_ns : FIRST_PIECE_NS);
        tracker->piece_ns = grown_ns < longest_piece_ns ? grown_ns : longest_piece_ns;
    }
}

void tracker_settle(struct wait_tracker *tracker)
{
    if (tracker->owed_ns > NOISE_NS) {
        report_owed(tracker);
    }
    tracker->owed_ns = clamp(tracker->owed_ns, INT64_MIN, 0);
    report_queue(tracker, tracker->unreported_ns ? 0 : tracker->probe.time_ns);
    report_wait(tracker, &tracker->probe);
    tracker->reported_until_ns = tracker->probe.time_ns;
}

uint64_t tracker_reported_until_ns(const struct wait_tracker *tracker)
{
    if (tracker->probe.activity == ACTIVITY_ENDED) {
        return NEVER;
    }
    uint64_t owed_ns = (uint64_t)clamp(tracker->owed_ns, 0, INT64_MAX);
    return tracker->probe.time_ns - tracker->unreported_ns - tracker->unreported_queue_ns - owed_ns;
}

void tracker_note_cpu(struct wait_tracker *tracker, uint64_t cpu_ns, const struct log_stack *stack,
                      const struct log_context *context)
{
    /* One sample between two probes is enough to place the time in a run queue. */
    if (stack && tracker->sampled_ns == 0) {
        snapshot_set(&tracker->sampled_at, stack, context);
        tracker->was_last_seen_blocked = false;
    }
    tracker->sampled_ns += cpu_ns;
}

void tracker_forget_hidden_modules(struct wait_tracker *tracker)
{
    bool loses_blocked = snapshot_is_in_hidden_module(&tracker->blocked_at);
    bool loses_sampled = snapshot_is_in_hidden_module(&tracker->sampled_at);
    if (loses_blocked || loses_sampled) {
        tracker_settle(tracker);
    }
    if (loses_blocked) {
        snapshot_clear(&tracker->blocked_at);
    }
    if (loses_sampled) {
        snapshot_clear(&tracker->sampled_at);
    }
}
