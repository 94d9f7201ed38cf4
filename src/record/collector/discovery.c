#include "collector/discovery.h"

#include "base/own_thread.h"
#include "collector/sampling_rates.h"
#include "collector/thread_timers.h"
#include "process/proc_files.h"
#include "sampler/timers.h"
#include "waits/waits.h"

/* The time between checks for new threads doubles from one of these up to the usual. */
#define CHECK_AFTER_START_NS NS_PER_MS
#define CHECK_AFTER_FIND_NS (6 * NS_PER_MS)

#define ALERT_NS (2 * NS_PER_SECOND)

enum { MOST_ENDED_MISSED = 4096 };

static struct discovery_state *const discovery = &collector.run.discovery;

static struct thread *add_thread(pid_t tid)
{
    struct thread *thread = thread_add(tid);
    if (thread) {
        thread_set_rate(thread, rate_for_new_threads());
        waits_track(thread);
    }
    return thread;
}

void discovery_end_thread(struct thread *thread)
{
    waits_thread_ends(thread);
    thread_stop_tick_timer(thread);
    if (thread->was_missed) {
        collector.run.timers.missed_and_ended++;
        if (discovery->ended_missed.count >= MOST_ENDED_MISSED) {
            number_map_clear(&discovery->ended_missed);
        }
        number_map_put(&discovery->ended_missed, thread->log.tid, true);
    }
    thread_end(thread);
}

/* A thread that has told of its end is listed until it exits, so a scan may find it again. */
static void count_as_missed_once(struct thread *thread)
{
    if (number_map_get(&discovery->ended_missed, thread->log.tid)) {
        number_map_remove(&discovery->ended_missed, thread->log.tid);
        collector.run.timers.missed -= thread->was_missed;
        collector.run.timers.missed_and_ended--;
        thread->was_missed = true;
    }
}

struct thread *discovery_add_caller(void)
{
    /* The starter calls on behalf of the host's only thread. */
    pid_t tid = is_on_own_thread() ? getpid() : (pid_t)syscall(SYS_gettid);
    struct thread *thread = thread_find(tid);
    if (thread && thread->timer >= 0 && !timer_has_thread(thread->timer)) {
        discovery_end_thread(thread); /* an earlier thread with the same id */
    }
    if (!thread || thread->has_ended) {
        return add_thread(tid);
    }
    if (thread->hz == 0) {
        thread_set_rate(thread, rate_for_new_threads());
    }
    return thread;
}

static int count_by_proc(void)
{
    int count = proc_thread_count();
    return count < 0 ? -1 : count - (int)own_thread_count();
}

/* Not always 0: some threads are unknown to the C library, and an ended main thread stays listed.
 */
static int unexplained_count(void)
{
    int count = host_thread_count();
    return (count < 0 ? count_by_proc() : count) - (int)threads_count();
}

bool discovery_is_due(void)
{
    return discovery->is_suspect || unexplained_count() != discovery->unexplained_count;
}

void discovery_suspect(void)
{
    discovery->is_suspect = true;
}

static void visit_thread(pid_t tid)
{
    struct thread *thread = thread_find(tid);
    if (!thread && !is_own_thread(tid)) {
        thread = add_thread(tid);
        if (thread) {
            thread->uncovered_us = discovery->were_wanted ? thread->cpu_at_start_us : 0;
            count_as_missed_once(thread);
            discovery->has_found_new = true;
        }
    }
    if (thread) {
        thread->is_listed = true;
    }
}

static void end_unlisted_threads(void)
{
    struct thread *next;
    for (struct thread *thread = threads_first(); thread; thread = next) {
        next = thread->next;
        if (!thread->is_listed && syscall(SYS_tgkill, getpid(), thread->log.tid, 0) != 0) {
            discovery_end_thread(thread);
        }
        thread->is_listed = false;
    }
}

bool discovery_scan(bool were_wanted)
{
    int count_before = unexplained_count() + (int)threads_count();
    discovery->were_wanted = were_wanted;
    discovery->has_found_new = false;
    discovery->is_suspect = false;
    if (rate_for_new_threads()) {
        discovery->cannot_list = !proc_list_threads(visit_thread);
    }
    end_unlisted_threads();
    /* By the earlier count, so that a thread which started meanwhile makes another scan due. */
    discovery->unexplained_count = count_before - (int)threads_count();
    for (struct recording *each = recordings_first(); each; each = each->next) {
        discovery_note_shortcomings(each);
    }
    return discovery->has_found_new;
}

bool discovery_is_host_gone(void)
{
    int count = host_thread_count();
    if (count >= 0) {
        return count == 0;
    }
    return count_by_proc() == 1 && proc_thread_state(getpid()) == 'Z' && count_by_proc() == 1;
}

void discovery_note_shortcomings(struct recording *recording)
{
    if (discovery->cannot_list && recording_covers(recording, NULL)) {
        recording_note(recording, SHORTCOMING_NO_THREAD_LIST, 0,
                       "/proc/self/task cannot be read, so threads are sampled only if they call "
                       "prof_enable or start under prof record; mount /proc");
    }
}

void discovery_stay_alert(void)
{
    discovery->alert_until_ns = clock_now() + ALERT_NS;
}

bool discovery_expect_threads(void)
{
    discovery_stay_alert();
    bool was_slow = discovery->interval_ns >= USUAL_CHECK_NS;
    discovery->interval_ns = was_slow ? CHECK_AFTER_START_NS : discovery->interval_ns;
    return was_slow;
}

static uint64_t next_interval_ns(void)
{
    if (discovery->interval_ns && discovery->interval_ns < USUAL_CHECK_NS / 2) {
        return 2 * discovery->interval_ns;
    }
    return clock_now() < discovery->alert_until_ns ? USUAL_CHECK_NS : CALM_CHECK_NS;
}

void discovery_check(bool is_time_missing)
{
    bool scans = is_time_missing || discovery_is_due();
    if (scans) { /* even if it finds none, as they may have come and gone */
        discovery_stay_alert();
    }
    discovery->interval_ns =
        scans && discovery_scan(true) ? CHECK_AFTER_FIND_NS : next_interval_ns();
}
