#include "recorder/wall.h"

#include "base/hash.h"
#include "base/memory.h"
#include "process/proc_files.h"
#include "recorder/discovery.h"
#include "recorder/state.h"
#include "recorder/watch.h"

#include <string.h>

/* Between rounds of looks, on average. A low sampling rate stretches it. */
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (100 * NS_PER_MS)

/* These keep the cost of idle threads the same, however many there are. */
#define IDLE_INTERVAL_PER_THREAD_NS (250 * NS_PER_US)
#define PIECE_PER_THREAD_NS (5 * NS_PER_MS)
#define PIECE_OF_FEW_THREADS_NS NS_PER_SECOND

#define NAME_LIFETIME_NS (50 * NS_PER_MS)
enum { NAME_LIFETIME_PER_AGE = 20 };

/* Many threads that all wake often would take a whole core, so after a burst the looks are held to
 * one part in this many. */
enum { BUDGET_PARTS = 20 };
#define BURST_NS (2 * NS_PER_SECOND)

/* Apart from the watches, so that a round over idle threads touches little memory. */
struct appointment {
    uint64_t due_ns;
    struct watch *watch;
};

static struct {
    struct appointment *appointments; /* MAX_SLOTS of them, the first `count` in use */
    size_t count;
    uint64_t next_round_ns;
    uint64_t last_round_ns;
    uint64_t paid_until_ns; /* the budget that looks have used lasts until then */
} wall;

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

static void add_watch(struct thread *thread, uint64_t now_ns)
{
    if (thread->watch || !is_covered(thread)) {
        return;
    }
    if (!wall.appointments) {
        wall.appointments = memory_alloc(MAX_SLOTS * sizeof *wall.appointments);
    }
    thread->watch = wall.appointments ? memory_alloc(sizeof *thread->watch) : NULL;
    if (!thread->watch) {
        note_to_all(SHORTCOMING_NO_WATCH,
                    "the waits of some threads are missing, as memory ran out");
        return;
    }
    watch_begin(thread->watch, thread, now_ns);
    thread->watch->index = wall.count;
    wall.appointments[wall.count++] = (struct appointment){0, thread->watch};
}

static void remove_watch(struct watch *watch)
{
    struct appointment *last = &wall.appointments[--wall.count];
    last->watch->index = watch->index;
    wall.appointments[watch->index] = *last;
    watch->thread->watch = NULL;
    watch_release(watch);
    memory_free(watch, sizeof *watch);
}

static uint64_t longest_piece_ns(void)
{
    return larger(PIECE_OF_FEW_THREADS_NS, wall.count * PIECE_PER_THREAD_NS);
}

/* It ended at some time since the last round, most likely doing what it did before. */
static void account_for_gone_thread(struct watch *watch, uint64_t now_ns)
{
    struct look look = watch->look;
    uint64_t alive_ns = smaller(larger(look.time_ns, wall.last_round_ns), now_ns);
    look.time_ns = larger(look.time_ns, alive_ns + (now_ns - alive_ns) / 2);
    uint64_t elapsed_ns = look.time_ns - watch->look.time_ns;
    look.cpu_ns += look.activity == ACTIVITY_BLOCKED ? watch->sampled_ns : elapsed_ns;
    look.activity = ACTIVITY_ENDED;
    watch_account(watch, &look, NULL, longest_piece_ns());
}

static void cut(struct watch *watch, uint64_t now_ns)
{
    struct look look = watch->look;
    if (now_ns <= look.time_ns) {
        /* There is nothing new to account for. */
    } else if (look_at_clocks(&look, now_ns)) {
        watch_account(watch, &look, NULL, longest_piece_ns());
    } else {
        account_for_gone_thread(watch, now_ns);
    }
    struct log_thread *log = &watch->thread->log;
    if (!log->name[0] && watch->has_run) {
        proc_read_thread_name(look.tid, log->name, sizeof log->name);
    }
    watch_settle(watch);
}

static void note_what_is_lacking(const struct look *look, const struct blocked_thread *blocked)
{
    bool has_asked = blocked->tid != 0;
    bool is_new_wait = has_asked && look->activity == ACTIVITY_BLOCKED;
    if ((is_new_wait && !blocked->entry.pc) ||
        (has_asked && look->activity == ACTIVITY_UNKNOWN && !proc_is_usable())) {
        note_to_all(SHORTCOMING_NO_WAIT_STACKS,
                    "waits have no stacks, as /proc/self/task/TID/syscall cannot be read; mount "
                    "/proc, and after changing the user call prctl(PR_SET_DUMPABLE, 1)");
    }
    if (is_new_wait && !look->thread_pointer && !thread_pointer_of((pid_t)syscall(SYS_gettid))) {
        note_to_all(SHORTCOMING_NO_WAIT_CONTEXTS,
                    "waits have no regions or labels, and ignore prof_thread_pause; allow the "
                    "system call get_robust_list");
    }
}

/* A thread that has not run since it was first seen has most likely been idle for long before. */
static uint64_t idle_ns(const struct watch *watch)
{
    if (watch->look.activity != ACTIVITY_BLOCKED) {
        return 0;
    }
    return watch->has_run ? watch->age_ns : larger(watch->age_ns, NS_PER_SECOND);
}

static void schedule(struct watch *watch)
{
    const struct look *look = &watch->look;
    uint64_t interval_ns = smaller(idle_ns(watch) / 2, wall.count * IDLE_INTERVAL_PER_THREAD_NS);
    wall.appointments[watch->index].due_ns =
        interval_ns > SHORTEST_INTERVAL_NS ? look->time_ns + interval_ns : 0;
}

/* A thread may be renamed by another while it sleeps, mostly just after it has started. */
static uint64_t name_lifetime_ns(const struct watch *watch)
{
    uint64_t longest_ns = wall.count * NAME_LIFETIME_NS;
    return larger(NAME_LIFETIME_NS, smaller(NAME_LIFETIME_PER_AGE * idle_ns(watch), longest_ns));
}

/* A main thread that has ended stays listed, so nothing else would say that it has. */
static void report_end(struct watch *watch)
{
    watch_settle(watch);
    struct log_event end = {.type = RECORD_THREAD_END, .time_ns = watch->look.time_ns};
    recordings_deliver(watch->thread, &end);
}

/* A wait outlasts recordings, and may have been found while they wanted fewer frames, or none. */
static bool needs_deeper_walk(const struct watch *watch, uint32_t max_depth)
{
    return watch->look.activity == ACTIVITY_BLOCKED && !watch->blocked_at.is_whole &&
           watch->walked_depth < max_depth;
}

static void note_walk(struct watch *watch, const struct look *look,
                      const struct blocked_thread *blocked, uint32_t max_depth)
{
    if (!blocked->tid || look->activity != ACTIVITY_BLOCKED) {
        return;
    }
    if (watch->look.activity == ACTIVITY_BLOCKED && look->cpu_ns == watch->look.cpu_ns) {
        place_set(&watch->blocked_at, &blocked->stack, &blocked->context); /* the same wait */
    }
    watch->walked_depth = max_depth;
}

static void look_at(struct thread *thread, uint64_t now_ns)
{
    struct look look = thread->watch->look;
    bool wants_name = now_ns >= thread->watch->name_due_ns;
    /* Relaxed: the lock orders it. */
    uint32_t max_depth = atomic_load_explicit(&sampler.max_depth, memory_order_relaxed);
    if (needs_deeper_walk(thread->watch, max_depth)) {
        look.activity = ACTIVITY_UNKNOWN;
    }
    struct blocked_thread blocked = {0};
    char name[LOG_THREAD_NAME_SIZE] = "";

    recorder_unlock();
    bool exists = look_closely(&look, &blocked, max_depth);
    bool has_name = wants_name && proc_read_thread_name(look.tid, name, sizeof name);
    recorder_lock();

    struct watch *watch = thread->watch;
    if (!watch ||
        (exists && (look.time_ns <= watch->look.time_ns || look.cpu_ns < watch->look.cpu_ns))) {
        return; /* the thread's end or a cut has overtaken this look */
    }
    if (!exists) {
        account_for_gone_thread(watch, clock_now());
        watch_settle(watch);
        discovery_suspect(); /* the count of threads does not show it if another has started */
        return;
    }
    if (has_name) {
        memcpy(thread->log.name, name, sizeof name);
    }
    if (look.cpu_ns != watch->look.cpu_ns) {
        watch->name_due_ns = smaller(watch->name_due_ns, look.time_ns + NAME_LIFETIME_NS);
    }
    note_what_is_lacking(&look, &blocked);
    note_walk(watch, &look, &blocked, max_depth);
    watch_account(watch, &look, &blocked, longest_piece_ns());
    if (wants_name) {
        watch->name_due_ns = look.time_ns + name_lifetime_ns(watch);
    }
    if (look.activity == ACTIVITY_ENDED) {
        report_end(watch);
    }
    schedule(watch);
}

static uint64_t mean_interval_ns(void)
{
    uint64_t interval_ns = LONGEST_INTERVAL_NS;
    for (const struct recording *each = recordings_first(); each; each = each->next) {
        if (is_wall(each)) {
            interval_ns = smaller(interval_ns, NS_PER_SECOND / each->options.hz);
        }
    }
    return larger(interval_ns, SHORTEST_INTERVAL_NS);
}

/* At random, so that the looks cannot fall into step with a periodic thread. */
static void plan_next_round(uint64_t began_ns, uint64_t cost_ns)
{
    uint64_t interval_ns = mean_interval_ns();
    uint64_t planned_ns = began_ns + interval_ns / 2 + hash_number(began_ns) % interval_ns;
    wall.paid_until_ns = larger(wall.paid_until_ns, began_ns) + cost_ns * BUDGET_PARTS;
    if (wall.next_round_ns == NEVER) { /* or else a recording has just asked for a round */
        wall.next_round_ns = larger(planned_ns + BURST_NS, wall.paid_until_ns) - BURST_NS;
    }
    wall.last_round_ns = began_ns;
}

void wall_look(void)
{
    uint64_t began_ns = clock_now();
    if (wall.count == 0 || began_ns < wall.next_round_ns) {
        return;
    }
    uint64_t cpu_before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    wall.next_round_ns = NEVER;
    /* Downwards, since a watch that is removed gives its place to the last. */
    for (size_t i = wall.count; i > 0; i = smaller(i - 1, wall.count)) {
        const struct appointment *appointment = &wall.appointments[i - 1];
        if (appointment->due_ns > began_ns) {
            continue;
        }
        if (!is_covered(appointment->watch->thread)) {
            remove_watch(appointment->watch);
        } else if (appointment->watch->look.activity != ACTIVITY_ENDED) {
            look_at(appointment->watch->thread, began_ns);
        }
    }
    plan_next_round(began_ns, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
}

uint64_t wall_next_look_ns(void)
{
    return wall.count ? wall.next_round_ns : NEVER;
}

void wall_cut(uint64_t now_ns)
{
    for (size_t i = 0; i < wall.count; i++) {
        cut(wall.appointments[i].watch, now_ns);
    }
}

void wall_cut_thread(struct thread *thread)
{
    if (thread && thread->watch) {
        cut(thread->watch, clock_now());
    }
}

uint64_t wall_reported_until_ns(uint64_t latest_ns)
{
    for (size_t i = 0; i < wall.count; i++) {
        latest_ns = smaller(latest_ns, watch_reported_until_ns(wall.appointments[i].watch));
    }
    return latest_ns;
}

void wall_begin(uint64_t now_ns)
{
    wall_cut(now_ns);
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        add_watch(thread, now_ns);
    }
    for (size_t i = 0; i < wall.count; i++) {
        wall.appointments[i].due_ns = 0;
        wall.appointments[i].watch->piece_ns = 0;
    }
    wall.next_round_ns = 0;
    bell_ring(&sampler.collector_bell);
}

void wall_watch(struct thread *thread)
{
    bool was_idle = wall.count == 0;
    add_watch(thread, clock_now());
    if (was_idle && wall.count) {
        bell_ring(&sampler.collector_bell);
    }
}

void wall_thread_ends(struct thread *thread)
{
    if (thread->watch) {
        cut(thread->watch, clock_now());
        remove_watch(thread->watch);
    }
}

void wall_note_cpu(struct thread *thread, const struct log_event *event)
{
    if (thread->watch) {
        watch_note_cpu(thread->watch, event->weight_us * NS_PER_US,
                       event->type == RECORD_SAMPLE ? &event->stack : NULL, &event->context);
        wall.appointments[thread->watch->index].due_ns = 0;
    }
}

void wall_forget_hidden_modules(void)
{
    for (size_t i = 0; i < wall.count; i++) {
        watch_forget_hidden_modules(wall.appointments[i].watch);
    }
}

void wall_release(void)
{
    memory_free(wall.appointments, MAX_SLOTS * sizeof *wall.appointments);
    blocked_thread_release();
    memset(&wall, 0, sizeof wall);
}

void wall_reset_after_fork(void)
{
    blocked_thread_reset_after_fork();
    memset(&wall, 0, sizeof wall);
}
