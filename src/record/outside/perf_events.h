/* The perf events that sample other processes, and the rings that they share.
 *
 * The kernel lets new threads and children inherit an event, but maps such an event only if it is
 * tied to one CPU. So each thread that is there at the start gets one sampling event for each CPU,
 * and all the events of a CPU write into one ring. That thread and all that descend from it are a
 * family.
 *
 * A family also counts CPU time, since samples miss some. The founder has a counter that we can
 * read. The others inherit one for each CPU, which reports a total when its thread ends. The kernel
 * writes those from whichever CPU the thread ends on, though a ring is safe only for writers on its
 * own CPU. So they have rings of their own, where they cannot damage a sample. */
#ifndef PROF_OUTSIDE_PERF_EVENTS_H
#define PROF_OUTSIDE_PERF_EVENTS_H

#include "outside/perf_record.h"

struct family;
struct pollfd;

/* Whether this user may open perf events at all. Returns 0, or a failure() with the ways out. */
int perf_events_check(void);

/* Whether they may also sample while a thread is in the kernel. */
bool perf_events_reach_kernel(void);

/* Maps the rings. Returns 0 or a failure(). */
int perf_events_open(uint32_t hz, bool has_kernel_frames);

/* Starts to sample the thread, now or at its next exec. Returns 0 or a negative errno. */
int family_found(pid_t tid, bool awaits_exec, struct family **out);

/* NULL for an id that is not one of ours. */
const struct family *family_of_event(uint64_t event_id);

/* Since it was attached. This still works once it has ended. */
uint64_t family_founder_cpu_ns(const struct family *family);

struct cpu_reading {
    uint64_t cpu_ns;
    uint64_t time_ns;
};

/* The same for another member that has ended, ahead of the drain; zeros if it has not reported. */
struct cpu_reading perf_events_foresee_total(const struct family *family, pid_t tid);

/* How many PERF_RECORD_READs the other members get after their PERF_RECORD_EXIT. */
unsigned perf_events_cpu_count(void);

/* Waits until a ring is filling up, one of the `others` is ready, or the time has passed. */
void perf_events_await(struct pollfd *others, size_t count, uint64_t timeout_ns);

/* Visits the records from before `until_ns`, which has passed. Whatever led to a record comes
 * before it: the mapping before the sample, and the exit before the total. */
void perf_events_drain(uint64_t until_ns, void (*visit)(struct perf_record *record));

/* When a drain last came to a place where a full ring may have dropped records; or 0. */
uint64_t perf_events_overflow_ns(void);

/* Ends sampling and counting. What is in the rings can still be drained. */
void perf_events_stop(void);
void perf_events_close(void);

#endif
