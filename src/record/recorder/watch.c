#include "recorder/watch.h"

#include "base/clock.h"
#include "recorder/recording.h"
#include "sampler/pause.h"

/* A shorter wait makes a single record. */
#define FIRST_PIECE_NS (30 * NS_PER_MS)
#define SHORTEST_QUEUE_PIECE_NS NS_PER_MS
/* Less than this is the noise of reading two clocks. */
#define NOISE_NS INT64_C(20000)
/* How far a balance may stray before it is reported without a place, or forgotten. */
#define MOST_CARRIED_NS INT64_C(40000000)

/* No look is this late unless the collector stood still too, as it does in a stopped process. */
#define SHORTEST_STOP_NS INT64_C(200000000)

enum {
    PIECE_GROWTH = 4,
    /* A thread that is found running this often in a row may never block at all. */
    STEADY_LOOKS = 4,
};

static const struct place unknown_place;

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
    value = value < highest ? value : highest;
    return value > lowest ? value : lowest;
}

void watch_begin(struct watch *watch, struct thread *thread, uint64_t now_ns)
{
    *watch = (struct watch){.thread = thread, .reported_until_ns = now_ns};
    watch->look.tid = (pid_t)thread->log.tid;
    watch->look.time_ns = now_ns; /* even if the thread is gone already */
    look_at_clocks(&watch->look, now_ns);
    watch->process_paused_us = paused_us_until(process_pause_state(), now_ns);
    watch->thread_paused_us = paused_us_until(watch->look.thread_pause_state, now_ns);
}

void watch_release(struct watch *watch)
{
    place_clear(&watch->blocked_at);
    place_clear(&watch->sampled_at);
}

/* Lays the piece as near to `until_ns` as the one before and the present allow. */
static void report(struct watch *watch, struct log_event *wait, uint64_t length_ns,
                   uint64_t until_ns)
{
    uint64_t earliest_ns = watch->reported_until_ns + length_ns;
    until_ns = until_ns > earliest_ns ? until_ns : earliest_ns;
    wait->type = RECORD_WAIT;
    wait->time_ns = until_ns < watch->look.time_ns ? until_ns : watch->look.time_ns;
    wait->weight_us = (length_ns + NS_PER_US / 2) / NS_PER_US;
    if (wait->weight_us) {
        watch->reported_until_ns = wait->time_ns;
        recordings_deliver(watch->thread, wait);
    }
}

/* `seen` is the last look that found the thread in this wait. */
static void report_wait(struct watch *watch, const struct look *seen)
{
    struct log_event wait = {
        .wait.state = seen->mutex ? WAIT_ON_MUTEX : WAIT_BLOCKED,
        .wait.holder_tid = seen->holder_tid,
        .wait.age_us = watch->age_ns / NS_PER_US,
        .wait.lock_address = seen->mutex,
    };
    place_describe(&watch->blocked_at, &wait);
    report(watch, &wait, watch->unreported_ns, watch->unreported_until_ns);
    watch->unreported_ns = 0;
}

static void report_queue(struct watch *watch, uint64_t until_ns)
{
    struct log_event wait = {.wait.state = WAIT_FOR_CPU};
    wait.wait.age_us = watch->unreported_queue_ns / NS_PER_US;
    place_describe(watch->was_last_seen_blocked ? &watch->blocked_at : &watch->sampled_at, &wait);
    report(watch, &wait, watch->unreported_queue_ns, until_ns);
    watch->unreported_queue_ns = 0;
}

static bool may_have_blocked(struct watch *watch)
{
    uint64_t before = watch->block_count;
    return !thread_block_count(watch->look.tid, &watch->block_count) ||
           watch->block_count != before;
}

/* Either every look has missed its waits, or a hypervisor had the CPU, which no run queue shows. */
static void report_owed(struct watch *watch)
{
    uint64_t owed_ns = (uint64_t)watch->owed_ns;
    watch->owed_ns = 0;
    if (watch->has_run && !may_have_blocked(watch)) {
        watch->unreported_queue_ns += owed_ns;
        return;
    }
    struct log_event wait = {.wait.state = WAIT_BLOCKED};
    if (watch->owed_at_once_ns >= SHORTEST_STOP_NS) {
        wait.wait.age_us = (uint64_t)watch->owed_at_once_ns / NS_PER_US;
    }
    place_describe(&unknown_place, &wait);
    report(watch, &wait, owed_ns, watch->look.time_ns);
}

static uint64_t take_owed(struct watch *watch, int64_t most_ns)
{
    int64_t taken_ns = clamp(watch->owed_ns, 0, most_ns);
    watch->owed_ns -= taken_ns;
    watch->owed_at_once_ns = clamp(watch->owed_at_once_ns, 0, watch->owed_ns);
    return (uint64_t)taken_ns;
}

/* The time between two looks. */
struct stretch {
    uint64_t start_ns;
    uint64_t end_ns; /* or when a pause that still lasts began */
    int64_t off_cpu_ns;
    bool has_pause;
    bool starts_paused;
    bool ends_paused;
};

static struct stretch measure(struct watch *watch, const struct look *before,
                              const struct look *look)
{
    uint64_t process_state = process_pause_state();
    uint64_t process_paused_us = paused_us_until(process_state, look->time_ns);
    uint64_t thread_paused_us = paused_us_until(look->thread_pause_state, look->time_ns);
    int64_t paused_us = pause_readings_apart_us(watch->process_paused_us, process_paused_us) +
                        pause_readings_apart_us(watch->thread_paused_us, thread_paused_us);
    int64_t elapsed_ns = (int64_t)(look->time_ns - before->time_ns);
    int64_t unpaused_ns = clamp(elapsed_ns - paused_us * (int64_t)NS_PER_US, 0, elapsed_ns);
    bool ends_paused = is_paused_state(process_state) || is_paused_state(look->thread_pause_state);
    struct stretch stretch = {
        .start_ns = before->time_ns,
        .end_ns = ends_paused ? before->time_ns + (uint64_t)unpaused_ns : look->time_ns,
        .off_cpu_ns = elapsed_ns - (int64_t)(look->cpu_ns - before->cpu_ns),
        .has_pause = paused_us > 0,
        .starts_paused = watch->is_paused,
        .ends_paused = ends_paused,
    };
    if (stretch.has_pause) {
        /* A thread's clock runs on in a pause, so only its samples tell its CPU time outside.
         * Pauses are timed in whole microseconds. */
        unpaused_ns = unpaused_ns > (int64_t)NS_PER_US ? unpaused_ns : 0;
        int64_t sampled_ns = look->cpu_ns == before->cpu_ns ? 0 : (int64_t)watch->sampled_ns;
        stretch.off_cpu_ns = clamp(unpaused_ns - sampled_ns, INT64_MIN, stretch.off_cpu_ns);
    }
    watch->process_paused_us = process_paused_us;
    watch->thread_paused_us = thread_paused_us;
    watch->is_paused = ends_paused;
    watch->sampled_ns = 0;
    return stretch;
}

static void lengthen_wait(struct watch *watch, uint64_t length_ns, uint64_t until_ns)
{
    watch->age_ns += length_ns;
    watch->unreported_ns += length_ns;
    watch->unreported_until_ns = length_ns ? until_ns : watch->unreported_until_ns;
}

static void continue_wait(struct watch *watch, const struct look *before,
                          const struct stretch *stretch)
{
    bool has_new_holder = watch->look.holder_tid != before->holder_tid;
    if (has_new_holder || stretch->has_pause) {
        report_wait(watch, before);
        watch->piece_ns = 0;
    }
    int64_t most_ns = stretch->ends_paused ? stretch->off_cpu_ns : INT64_MAX;
    lengthen_wait(watch, take_owed(watch, most_ns), stretch->end_ns);
}

static void take_queue_time(struct watch *watch, const struct look *before,
                            const struct stretch *stretch)
{
    const struct look *look = &watch->look;
    if (before->has_queued_ns && !stretch->has_pause) {
        watch->queue_credit_ns += (int64_t)(look->queued_ns - before->queued_ns);
    }
    /* The kernel counts a stay in the queue only once it is over. */
    bool is_starved = look->cpu_ns == before->cpu_ns && look->activity == ACTIVITY_RUNNING;
    int64_t known_ns = is_starved ? stretch->off_cpu_ns : watch->queue_credit_ns;
    uint64_t taken_ns = take_owed(watch, known_ns);
    watch->unreported_queue_ns += taken_ns;
    watch->queue_credit_ns =
        clamp(watch->queue_credit_ns - (int64_t)taken_ns, INT64_MIN, MOST_CARRIED_NS);
}

static void begin_wait(struct watch *watch, const struct blocked_thread *blocked,
                       const struct stretch *stretch)
{
    place_set(&watch->blocked_at, &blocked->stack, &blocked->context);
    watch->was_last_seen_blocked = !stretch->ends_paused;
    watch->running_looks = 0;
    watch->age_ns = 0;
    watch->piece_ns = watch->piece_ns ? FIRST_PIECE_NS : 0;
    if (!stretch->ends_paused) {
        lengthen_wait(watch, take_owed(watch, INT64_MAX), stretch->end_ns);
        /* What earlier looks left owing belongs to waits like this one, but not to its age. */
        watch->age_ns = (uint64_t)clamp(stretch->off_cpu_ns, 0, (int64_t)watch->age_ns);
    }
}

static void note_running(struct watch *watch)
{
    watch->running_looks++;
    bool is_due = watch->running_looks == STEADY_LOOKS || !watch->has_block_count;
    if (is_due && watch->owed_at_once_ns < SHORTEST_STOP_NS) {
        watch->has_block_count = true;
        may_have_blocked(watch); /* so that the next answer is about the time from now on */
    }
}

static void account_for_change(struct watch *watch, const struct look *before,
                               const struct blocked_thread *blocked, const struct stretch *stretch)
{
    bool is_blocked = watch->look.activity == ACTIVITY_BLOCKED;
    take_queue_time(watch, before, stretch);
    if (before->activity == ACTIVITY_BLOCKED) {
        int64_t share_ns = is_blocked ? watch->owed_ns / 2 : watch->owed_ns;
        uint64_t rest_ns = stretch->starts_paused ? 0 : take_owed(watch, share_ns);
        lengthen_wait(watch, rest_ns, stretch->start_ns + rest_ns);
        report_wait(watch, before);
    }
    if (watch->look.activity == ACTIVITY_RUNNING) {
        note_running(watch);
    }
    int64_t patience_ns = STEADY_LOOKS * (int64_t)(watch->look.time_ns - stretch->start_ns);
    if (!is_blocked && watch->owed_ns > MOST_CARRIED_NS && watch->owed_ns > patience_ns) {
        report_owed(watch);
    }
    if (watch->unreported_queue_ns >= SHORTEST_QUEUE_PIECE_NS) {
        uint64_t blocked_ns = is_blocked ? (uint64_t)clamp(watch->owed_ns, 0, INT64_MAX) : 0;
        report_queue(watch, stretch->end_ns - blocked_ns);
    }
    if (is_blocked) {
        begin_wait(watch, blocked, stretch);
    }
}

void watch_account(struct watch *watch, const struct look *look,
                   const struct blocked_thread *blocked, uint64_t longest_piece_ns)
{
    struct look before = watch->look;
    struct stretch stretch = measure(watch, &before, look);
    watch->look = *look;
    watch->has_run |= look->cpu_ns != before.cpu_ns || look->activity == ACTIVITY_RUNNING;
    if (before.activity == ACTIVITY_ENDED) {
        return;
    }
    watch->owed_at_once_ns = clamp(watch->owed_at_once_ns, stretch.off_cpu_ns, watch->owed_ns);
    watch->owed_ns = clamp(watch->owed_ns + stretch.off_cpu_ns, -MOST_CARRIED_NS, INT64_MAX);
    if (before.activity == ACTIVITY_BLOCKED && look->activity == ACTIVITY_BLOCKED &&
        look->cpu_ns == before.cpu_ns) {
        continue_wait(watch, &before, &stretch);
    } else {
        account_for_change(watch, &before, blocked, &stretch);
    }
    if (watch->unreported_ns && watch->unreported_ns >= watch->piece_ns) {
        report_wait(watch, look);
        uint64_t grown_ns = PIECE_GROWTH * (watch->piece_ns ? watch->piece_ns : FIRST_PIECE_NS);
        watch->piece_ns = grown_ns < longest_piece_ns ? grown_ns : longest_piece_ns;
    }
}

void watch_settle(struct watch *watch)
{
    if (watch->owed_ns > NOISE_NS) {
        report_owed(watch);
    }
    watch->owed_ns = clamp(watch->owed_ns, INT64_MIN, 0);
    report_queue(watch, watch->unreported_ns ? 0 : watch->look.time_ns);
    report_wait(watch, &watch->look);
    watch->reported_until_ns = watch->look.time_ns;
}

uint64_t watch_reported_until_ns(const struct watch *watch)
{
    if (watch->look.activity == ACTIVITY_ENDED) {
        return NEVER;
    }
    uint64_t owed_ns = (uint64_t)clamp(watch->owed_ns, 0, INT64_MAX);
    return watch->look.time_ns - watch->unreported_ns - watch->unreported_queue_ns - owed_ns;
}

void watch_note_cpu(struct watch *watch, uint64_t cpu_ns, const struct log_stack *stack,
                    const struct log_context *context)
{
    /* One sample between two looks is enough to place the time in a run queue. */
    if (stack && watch->sampled_ns == 0) {
        place_set(&watch->sampled_at, stack, context);
        watch->was_last_seen_blocked = false;
    }
    watch->sampled_ns += cpu_ns;
}

void watch_forget_hidden_modules(struct watch *watch)
{
    bool loses_blocked = place_is_in_hidden_module(&watch->blocked_at);
    bool loses_sampled = place_is_in_hidden_module(&watch->sampled_at);
    if (loses_blocked || loses_sampled) {
        watch_settle(watch);
    }
    if (loses_blocked) {
        place_clear(&watch->blocked_at);
    }
    if (loses_sampled) {
        place_clear(&watch->sampled_at);
    }
}
