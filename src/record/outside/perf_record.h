/* What the kernel tells about the threads that are sampled, decoded from a ring. */
#ifndef PROF_OUTSIDE_PERF_RECORD_H
#define PROF_OUTSIDE_PERF_RECORD_H

#include "format/log_event.h"
#include "outside/perf_ring.h"
#include "outside/proc_of_target.h"
#include "unwind/cpu.h"

#include <linux/perf_event.h>

enum {
    /* What each record starts with, if it is a sample, or else ends with. */
    PERF_IDENTITY = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
    LARGEST_PERF_RECORD = UINT16_MAX,
    MAX_KERNEL_FRAMES = 127,
    MAX_CHAINED_FRAMES = 512,
};

struct perf_sample {
    bool is_in_kernel;
    bool has_user_stack; /* not while a program is started or ended, nor in 32-bit code */
    struct registers registers;
    uint32_t kernel_depth;
    uint64_t kernel_frames[MAX_KERNEL_FRAMES]; /* the leaf first */
    uint32_t chain_length;
    uint64_t chain[MAX_CHAINED_FRAMES]; /* the user's frames by their frame pointers, likewise */
    size_t stack_size;
    /* The copy starts at the stack pointer, which is CPU_RED_ZONE bytes into this. */
    uint8_t stack[CPU_RED_ZONE + LARGEST_PERF_RECORD];
};

struct perf_record {
    enum perf_event_type type;
    pid_t pid;
    pid_t tid;
    uint64_t time_ns;
    uint64_t event_id; /* of the event that we opened, even if this thread inherited it */
    unsigned cpu;      /* counted among those that are online */

    /* These depend on the type. */
    pid_t parent_pid;                /* FORK */
    pid_t parent_tid;                /* FORK */
    bool is_exec;                    /* COMM */
    char name[LOG_THREAD_NAME_SIZE]; /* COMM */
    uint64_t cpu_ns;                 /* READ */
    struct mapping mapping;          /* MMAP2 */
    struct perf_sample sample;       /* SAMPLE */
};

/* The time of the oldest record, or NEVER if there is none. */
uint64_t perf_record_peek_time(const struct perf_ring *ring);

/* Decodes the record that is this far behind the oldest. There must be one. Returns its size. */
size_t perf_record_read(const struct perf_ring *ring, size_t offset, struct perf_record *record);

/* The same for the oldest, which it removes. */
size_t perf_record_take(struct perf_ring *ring, struct perf_record *record);

#endif
