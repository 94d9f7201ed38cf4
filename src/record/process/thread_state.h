/* Another thread of the host's as seen from outside, with no signal. */
#ifndef PROF_PROCESS_THREAD_STATE_H
#define PROF_PROCESS_THREAD_STATE_H

#include "format/log_event.h"

#include <sys/types.h>

enum thread_activity {
    ACTIVITY_UNKNOWN,
    ACTIVITY_RUNNING, /* or waiting for a CPU */
    ACTIVITY_BLOCKED,
    ACTIVITY_ENDED, /* but still listed, as a main thread stays */
};

/* Where a blocked thread entered the kernel. All is 0 if that cannot be read. */
struct kernel_entry {
    long call; /* -1: a page fault or a stop */
    uintptr_t arguments[3];
    uintptr_t sp;
    uintptr_t pc;
};

enum thread_activity thread_activity(pid_t tid, struct kernel_entry *entry);

enum blockage { BLOCKAGE_OVER, BLOCKAGE_SLEEP, BLOCKAGE_DISK };

/* What holds a thread that was just seen blocked at this entry. */
enum blockage thread_blockage(pid_t tid, const struct kernel_entry *entry);

/* All its time in a run queue, up to when it last got a CPU. Returns false if that is unknown. */
bool thread_queued_ns(pid_t tid, uint64_t *ns);

/* How often it has blocked. Returns false if that is unknown. */
bool thread_block_count(pid_t tid, uint64_t *count);

/* Its thread pointer, or 0 if that is unknown, as it is for a moment after a thread starts. */
uintptr_t thread_pointer_of(pid_t tid);

/* Reads that thread's copy of one of the library's thread-local variables, given the caller's. */
bool thread_local_read(uintptr_t thread_pointer, const volatile void *own, void *out, size_t size);

/* Copies a context that may be changing, or gone. Returns whether the copy is safe to use. */
struct prof_context;
bool context_read(uintptr_t address, struct prof_context *copy);

/* Like context_snapshot. It is right only if the thread does not run meanwhile, but safe anyhow. */
struct log_context thread_context(uintptr_t thread_pointer, uint8_t *text);

#endif
