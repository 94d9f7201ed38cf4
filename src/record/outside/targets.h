/* The processes and threads that are being sampled. */
#ifndef PROF_OUTSIDE_TARGETS_H
#define PROF_OUTSIDE_TARGETS_H

#include "outside/address_space.h"
#include "outside/outside_log.h"
#include "outside/perf_events.h"

struct target_process {
    pid_t pid;
    pid_t parent_pid;
    bool is_named;    /* by the user, so that the session lasts while it does */
    bool awaits_exec; /* it is still a copy of us */
    size_t thread_count;
    size_t running_count; /* of threads that have not ended */
    uint64_t start_ns;    /* of its present program, as far as we have seen it */
    char command[LOG_COMMAND_SIZE];
    uint64_t title_due_ns;  /* when it is worth reading again */
    uint64_t space_read_ns; /* when `space` was last known to lack nothing */
    struct address_space space;
    struct outside_recording *recording; /* NULL until it has something to say */
};

struct target_thread {
    struct target_thread *next;
    struct target_thread **link; /* what points to it */
    struct target_process *process;
    struct log_thread log;

    /* A thread that began while we were attaching can have inherited events and have its own too.
     * Only this family's count. */
    const struct family *family;
    bool is_founder;
    uint64_t ended_ns; /* or 0 */

    /* For the accounting. */
    uint64_t cpu_ns;
    uint64_t accounted_ns;
    unsigned total_count; /* of the totals for each CPU, which come after its end */
    uint64_t totals_ns;
    uint64_t partial_periods_ns; /* within those */
    uint64_t cpus_used;          /* a bit for each CPU that it was sampled on */
    uint64_t read_at_ns;         /* when cpu_ns was read */
    uint64_t settled_at_ns;      /* the same for the reading that was last settled */
};

struct target_process *targets_find_process(pid_t pid);
struct target_thread *targets_find_thread(pid_t tid);
struct target_thread *targets_first_thread(void);

/* Whether a process that the user named is left. */
bool targets_have_named_process(void);

/* A process must be given a thread at once. */
struct target_process *targets_add_process(pid_t pid, pid_t parent_pid, uint64_t time_ns);
struct target_thread *targets_add_thread(struct target_process *process, pid_t tid,
                                         const struct family *family, uint64_t time_ns);

/* exec gives the thread that calls it the pid as its id. */
void targets_renumber_thread(struct target_thread *thread, pid_t tid);

void targets_mark_ended(struct target_thread *thread, uint64_t time_ns);

/* With its last thread goes the process, whose recording ends for this reason. */
void targets_remove_thread(struct target_thread *thread, uint64_t time_ns, enum end_reason reason);

void targets_begin_recording(struct target_process *process);
void targets_end_recording(struct target_process *process, uint64_t time_ns,
                           enum end_reason reason);

/* These begin the recording if need be. */
void targets_write(struct target_thread *thread, struct log_event *event);
void targets_note(struct target_process *process, uint64_t time_ns, enum note_code code,
                  const char *text);

#endif
