#include "recorder/discovery.h"

#include "base/own_thread.h"
#include "process/proc_files.h"
#include "recorder/plan.h"

#include <string.h>

static struct {
    bool is_suspect;
    bool cannot_list;
    int unexplained_count; /* as the last scan left it */

    /* Of the scan under way. */
    bool were_wanted;
    bool has_found_new;
} discovery;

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
    return discovery.is_suspect || unexplained_count() != discovery.unexplained_count;
}

void discovery_suspect(void)
{
    discovery.is_suspect = true;
}

static void visit_thread(pid_t tid)
{
    struct thread *thread = thread_find(tid);
    if (!thread && !is_own_thread(tid)) {
        thread = thread_add(tid);
        if (thread) {
            thread_set_rate(thread, plan_rate_for_new_threads());
            thread->uncovered_us = discovery.were_wanted ? thread->cpu_at_start_us : 0;
            discovery.has_found_new = true;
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
            thread_end(thread);
        }
        thread->is_listed = false;
    }
}

bool discovery_scan(bool were_wanted)
{
    int count_before = unexplained_count() + (int)threads_count();
    discovery.were_wanted = were_wanted;
    discovery.has_found_new = false;
    discovery.is_suspect = false;
    if (plan_rate_for_new_threads()) {
        discovery.cannot_list = !proc_list_threads(visit_thread);
    }
    end_unlisted_threads();
    /* By the earlier count, so that a thread which started meanwhile makes another scan due. */
    discovery.unexplained_count = count_before - (int)threads_count();
    for (struct recording *each = recordings_first(); each; each = each->next) {
        discovery_note_shortcomings(each);
    }
    return discovery.has_found_new;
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
    if (discovery.cannot_list && recording_covers(recording, NULL)) {
        recording_note(recording, SHORTCOMING_NO_THREAD_LIST, 0,
                       "/proc/self/task cannot be read, so threads are sampled only if they call "
                       "prof_enable or start under prof record; mount /proc");
    }
}

void discovery_reset(void)
{
    memset(&discovery, 0, sizeof discovery);
}
