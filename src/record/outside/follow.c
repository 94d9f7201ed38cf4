#include "outside/follow.h"

#include "base/clock.h"
#include "outside/sample_stack.h"
#include "outside/unsampled_time.h"

#include <stdio.h>
#include <string.h>

/* A thread reports its total just after its exit, but may have to wait for a CPU in between. */
#define LONGEST_WAIT_FOR_TOTAL_NS NS_PER_SECOND

static uint32_t depth_limit;
static uint64_t tidied_at_ns;
static bool has_noted_overflow;

void follow_prepare(uint32_t max_depth)
{
    depth_limit = max_depth;
    tidied_at_ns = clock_now();
}

void follow_let_go(struct target_thread *thread, uint64_t time_ns, enum end_reason reason)
{
    if (!thread->process->awaits_exec) {
        unsampled_time_settle(thread, time_ns, true);
    }
    targets_remove_thread(thread, time_ns, reason);
}

/* For a thread whose birth was among the records that a full ring dropped. */
static struct target_thread *discover(const struct perf_record *record, const struct family *family)
{
    struct target_process *process = targets_find_process(record->pid);
    if (!process) {
        process = targets_add_process(record->pid, target_parent(record->pid), record->time_ns);
        target_read_command(record->tid, process->command);
    }
    struct target_thread *thread = targets_add_thread(process, record->tid, family, 1);
    target_read_name(record->tid, thread->log.name);
    return thread;
}

/* A full ring may have dropped mappings too, or an exec. If the process has ended by now, its last
 * samples get no names, which is better than those of another program. */
static void refresh_space(struct target_process *process, pid_t tid)
{
    process->space_read_ns = clock_now();
    address_space_clear(&process->space);
    address_space_read(&process->space, tid);
    if (!process->recording) {
        target_read_command(tid, process->command);
    }
}

static void take_sample(struct perf_record *record)
{
    const struct family *family = family_of_event(record->event_id);
    struct target_thread *thread = targets_find_thread(record->tid);
    if (!thread && family && record->tid > 0 && perf_events_overflow_ns()) {
        thread = discover(record, family);
    }
    if (!thread || thread->family != family) {
        return;
    }
    struct target_process *process = thread->process;
    if (process->space_read_ns < perf_events_overflow_ns()) {
        refresh_space(process, record->tid);
    }
    struct log_event event = {
        .type = RECORD_SAMPLE,
        .time_ns = record->time_ns,
        .weight_us = unsampled_time_count_sample(thread, record->cpu),
        .is_in_kernel = record->sample.is_in_kernel,
    };
    event.stack = sample_stack(record, &process->space, depth_limit);
    if (event.stack.depth == 0 && record->sample.is_in_kernel) {
        event.type = RECORD_LOSS;
        event.loss.reason = LOSS_KERNEL_TIME;
    }
    targets_write(thread, &event);
}

static void take_birth(const struct perf_record *record)
{
    struct target_thread *known = targets_find_thread(record->tid);
    if (known && known->ended_ns) { /* its id has been given out again */
        follow_let_go(known, known->ended_ns, END_EXIT);
    } else if (known) {
        return;
    }
    const struct target_thread *parent = targets_find_thread(record->parent_tid);
    if (!parent) {
        return; /* so this one is discovered by its first sample */
    }
    struct target_process *process = targets_find_process(record->pid);
    if (!process) {
        process = targets_add_process(record->pid, record->parent_pid, record->time_ns);
        memcpy(process->command, parent->process->command, sizeof process->command);
        address_space_copy(&process->space, &parent->process->space);
        process->space_read_ns = parent->process->space_read_ns;
    }
    struct target_thread *thread =
        targets_add_thread(process, record->tid, parent->family, record->time_ns);
    memcpy(thread->log.name, parent->log.name, sizeof thread->log.name);
}

/* The kernel takes a thread's events away when it runs a set-user-ID program, and reports that as
 * an exit. */
static void note_if_left_out(struct target_thread *thread, uint64_t time_ns)
{
    pid_t pid = thread->process->pid;
    if (thread->process->running_count == 0 && target_is_alive(pid)) {
        char name[LOG_THREAD_NAME_SIZE] = "a program";
        char text[LOG_MAX_NOTE];
        target_read_name(pid, name);
        snprintf(text, sizeof text, "%s was left out: it runs with other rights than its caller",
                 name);
        targets_note(thread->process, time_ns, NOTE_LEFT_OUT, text);
    }
}

static void take_exit(const struct perf_record *record)
{
    struct target_thread *thread = targets_find_thread(record->tid);
    if (!thread || thread->ended_ns) {
        return;
    }
    targets_mark_ended(thread, record->time_ns);
    note_if_left_out(thread, record->time_ns);
    if (thread->is_founder) {
        unsampled_time_read(thread);
        follow_let_go(thread, record->time_ns, END_EXIT);
    }
}

static void take_total(const struct perf_record *record)
{
    struct target_thread *thread = targets_find_thread(record->tid);
    if (thread && !thread->is_founder && thread->family == family_of_event(record->event_id) &&
        unsampled_time_add_total(thread, record->cpu_ns)) {
        follow_let_go(thread, record->time_ns, END_EXIT);
    }
}

/* All other threads have ended by then. Returns the one that is left, or NULL. */
static struct target_thread *keep_survivor(struct target_process *process, uint64_t time_ns)
{
    struct target_thread *survivor = targets_find_thread(process->pid);
    if (survivor && process->thread_count == 1) {
        return survivor;
    }
    survivor = survivor && !survivor->ended_ns ? survivor : NULL;
    for (struct target_thread *each = targets_first_thread(); each && !survivor;
         each = each->next) {
        survivor = each->process == process && !each->ended_ns ? each : NULL;
    }
    for (struct target_thread *each = targets_first_thread(), *next; each && survivor;
         each = next) {
        next = each->next;
        if (each->process == process && each != survivor) {
            follow_let_go(each, time_ns, END_EXEC);
        }
    }
    if (survivor) {
        targets_renumber_thread(survivor, process->pid);
    }
    return survivor;
}

/* By now the process may have gone on to yet another program, whose command is not this one's. */
static void read_new_command(struct target_process *process, const char *name)
{
    char command[LOG_COMMAND_SIZE] = "";
    char name_now[LOG_THREAD_NAME_SIZE] = "";
    target_read_command(process->pid, command);
    target_read_name(process->pid, name_now);
    bool is_same = command[0] && strcmp(name, name_now) == 0;
    snprintf(process->command, sizeof process->command, "%s", is_same ? command : name);
}

static void take_exec(const struct perf_record *record)
{
    struct target_process *process = targets_find_process(record->pid);
    struct target_thread *survivor = process ? keep_survivor(process, record->time_ns) : NULL;
    if (!survivor) {
        return;
    }
    if (!process->awaits_exec) {
        unsampled_time_settle_at_exec(survivor, record->time_ns);
    }
    targets_end_recording(process, record->time_ns, END_EXEC);
    address_space_clear(&process->space);
    process->start_ns = process->space_read_ns = record->time_ns;
    process->awaits_exec = false;
    read_new_command(process, record->name);
    if (process->is_named) {
        targets_begin_recording(process);
    }
}

static void take_name(const struct perf_record *record)
{
    struct target_thread *thread = targets_find_thread(record->tid);
    if (thread) {
        memcpy(thread->log.name, record->name, sizeof thread->log.name);
    }
}

static void take_mapping(const struct perf_record *record)
{
    struct target_process *process = targets_find_process(record->pid);
    if (process) {
        address_space_map(&process->space, record->tid, process->parent_pid, &record->mapping);
    }
}

static void note_first_overflow(const struct perf_record *record)
{
    if (!has_noted_overflow && perf_events_overflow_ns() && targets_find_process(record->pid)) {
        has_noted_overflow = true;
        targets_note(targets_find_process(record->pid), record->time_ns, NOTE_MISSING_ABILITY,
                     "prof fell behind, so processes that began and ended meanwhile may be "
                     "missing; lower --hz, or give prof more of the CPU");
    }
}

void follow_record(struct perf_record *record)
{
    note_first_overflow(record);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(record);
        break;
    case PERF_RECORD_FORK:
        take_birth(record);
        break;
    case PERF_RECORD_EXIT:
        take_exit(record);
        break;
    case PERF_RECORD_READ:
        take_total(record);
        break;
    case PERF_RECORD_COMM:
        if (record->is_exec) {
            take_exec(record);
        }
        take_name(record);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(record);
        break;
    default:
        break;
    }
}

void follow_tidy_up(uint64_t drained_ns)
{
    bool has_overflowed = perf_events_overflow_ns() >= tidied_at_ns;
    tidied_at_ns = clock_now();
    for (struct target_thread *each = targets_first_thread(), *next; each; each = next) {
        next = each->next;
        if (has_overflowed && !each->ended_ns && !target_is_alive((pid_t)each->log.tid)) {
            targets_mark_ended(each, drained_ns);
        }
        if (each->ended_ns && each->ended_ns + LONGEST_WAIT_FOR_TOTAL_NS < drained_ns) {
            follow_let_go(each, each->ended_ns, END_EXIT);
        }
    }
}
