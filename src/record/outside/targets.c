#include "outside/targets.h"

#include "base/clock.h"
#include "base/number_map.h"
#include "base/pool.h"

#include <string.h>

static struct {
    struct number_map processes; /* by pid */
    struct number_map threads;   /* by tid */
    struct target_thread *first_thread;
    uint64_t last_serial;
} targets;

struct target_process *targets_find_process(pid_t pid)
{
    return (void *)(uintptr_t)number_map_get(&targets.processes, (uint64_t)pid);
}

struct target_thread *targets_find_thread(pid_t tid)
{
    return (void *)(uintptr_t)number_map_get(&targets.threads, (uint64_t)tid);
}

struct target_thread *targets_first_thread(void)
{
    return targets.first_thread;
}

bool targets_have_named_process(void)
{
    const struct target_thread *thread = targets.first_thread;
    while (thread && !thread->process->is_named) {
        thread = thread->next;
    }
    return thread != NULL;
}

struct target_process *targets_add_process(pid_t pid, pid_t parent_pid, uint64_t time_ns)
{
    struct target_process *process = pool_alloc(1, sizeof *process);
    *process = (struct target_process){.pid = pid, .parent_pid = parent_pid, .start_ns = time_ns};
    pool_require(number_map_put(&targets.processes, (uint64_t)pid, (uintptr_t)process));
    return process;
}

struct target_thread *targets_add_thread(struct target_process *process, pid_t tid,
                                         const struct family *family, uint64_t time_ns)
{
    struct target_thread *thread = pool_alloc(1, sizeof *thread);
    *thread = (struct target_thread){
        .next = targets.first_thread,
        .link = &targets.first_thread,
        .process = process,
        .log = {.serial = ++targets.last_serial, .tid = (uint32_t)tid},
        .family = family,
        .settled_at_ns = time_ns,
    };
    pool_require(number_map_put(&targets.threads, (uint64_t)tid, (uintptr_t)thread));
    if (thread->next) {
        thread->next->link = &thread->next;
    }
    targets.first_thread = thread;
    process->thread_count++;
    process->running_count++;
    return thread;
}

void targets_renumber_thread(struct target_thread *thread, pid_t tid)
{
    number_map_remove(&targets.threads, thread->log.tid);
    thread->log.tid = (uint32_t)tid;
    pool_require(number_map_put(&targets.threads, (uint64_t)tid, (uintptr_t)thread));
}

void targets_mark_ended(struct target_thread *thread, uint64_t time_ns)
{
    if (!thread->ended_ns) {
        thread->ended_ns = time_ns;
        thread->process->running_count--;
    }
}

void targets_remove_thread(struct target_thread *thread, uint64_t time_ns, enum end_reason reason)
{
    struct target_process *process = thread->process;
    targets_mark_ended(thread, time_ns);
    number_map_remove(&targets.threads, thread->log.tid);
    *thread->link = thread->next;
    if (thread->next) {
        thread->next->link = thread->link;
    }
    pool_free(thread);
    if (--process->thread_count == 0) {
        targets_end_recording(process, time_ns, reason);
        address_space_clear(&process->space);
        number_map_remove(&targets.processes, (uint64_t)process->pid);
        pool_free(process);
    }
}

void targets_begin_recording(struct target_process *process)
{
    if (process->recording) {
        return;
    }
    struct log_header header = {
        .start_monotonic_ns = process->start_ns,
        .pid = (uint32_t)process->pid,
        .parent_pid = (uint32_t)process->parent_pid,
    };
    memcpy(header.command, process->command, sizeof header.command);
    process->recording = outside_log_begin(header);
    process->title_due_ns = 0;
}

void targets_end_recording(struct target_process *process, uint64_t time_ns, enum end_reason reason)
{
    if (process->recording) {
        outside_log_end(process->recording, time_ns, reason);
    }
    process->recording = NULL;
}

/* A server's child sets its title early, so the intervals start short. */
static void refresh_title(const struct target_thread *thread, uint64_t time_ns)
{
    struct target_process *process = thread->process;
    char title[LOG_TITLE_SIZE];
    if (time_ns >= process->title_due_ns && target_read_title((pid_t)thread->log.tid, title)) {
        uint64_t age_ns = time_ns - process->start_ns;
        process->title_due_ns = time_ns + (age_ns < NS_PER_SECOND ? age_ns : NS_PER_SECOND);
        outside_log_set_title(process->recording, title);
    }
}

void targets_write(struct target_thread *thread, struct log_event *event)
{
    targets_begin_recording(thread->process);
    refresh_title(thread, event->time_ns);
    event->thread = &thread->log;
    outside_log_write(thread->process->recording, event);
}

void targets_note(struct target_process *process, uint64_t time_ns, enum note_code code,
                  const char *text)
{
    targets_begin_recording(process);
    struct log_event note = {
        .type = RECORD_NOTE,
        .time_ns = time_ns,
        .note = {code, code == NOTE_LEFT_OUT, text},
    };
    outside_log_write(process->recording, &note);
}
