/* What the encoder is given to write. docs/format.md explains the fields. */
#ifndef PROF_FORMAT_LOG_EVENT_H
#define PROF_FORMAT_LOG_EVENT_H

#include "format/format.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LOG_NAME_SIZE = 128,
    LOG_COMMAND_SIZE = 112,
    LOG_TITLE_SIZE = 64,
    LOG_THREAD_NAME_SIZE = 16,
    LOG_MAX_NOTE = 512,
};

struct log_header {
    uint64_t recording_id;
    uint64_t process_key;
    uint64_t start_monotonic_ns;
    uint64_t start_unix_ns;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t hz;
    uint32_t tick_ns;
    uint32_t flags; /* enum header_flag */
    uint32_t max_depth;
    uint32_t machine;
    char name[LOG_NAME_SIZE];
    char command[LOG_COMMAND_SIZE];
    char title[LOG_TITLE_SIZE];
};

/* Modules and functions are recognised by their keys, so a key is never used for another one. */
struct log_module {
    uint32_t key;
    uint32_t build_id_size;
    const char *path;
    uint64_t bias;
    uint64_t start;
    uint64_t end;
    uint8_t build_id[FORMAT_MAX_BUILD_ID];
    uint32_t flags; /* enum module_flag */
};

struct log_function {
    uint32_t key;
    enum function_kind kind;
    const struct log_module *module; /* may be NULL, as may the name and the file */
    const char *name;
    const char *file;
    uint64_t start;
    uint32_t line;
    enum unwind_gap unwind_gap;
    const char *other_names; /* of the same code, each ending in a line break; or NULL */
};

struct log_frame {
    const struct log_function *function;
    uint32_t position; /* below 2^31 */
    bool is_return_address;
};

struct log_stack {
    const struct log_frame *frames; /* the leaf first */
    uint32_t depth;
    bool is_truncated;
};

/* `text` holds the regions, outermost first, and then keys and values in turn. Each is a length
 * byte followed by that many bytes. */
struct log_context {
    const uint8_t *text;
    uint32_t size;
    uint32_t region_count;
    const void *span_ids; /* NULL, or a uint64_t for each region, which need not be aligned */
};

static inline size_t log_span_ids_size(const struct log_context *context)
{
    return context->span_ids ? context->region_count * sizeof(uint64_t) : 0;
}

/* One pass through the innermost region of its event's context, up to the event's time. */
struct log_span {
    uint64_t id;
    uint64_t length_ns;
    uint64_t paused_ns;
    uint32_t flags; /* enum span_flag */
};

struct log_bucket {
    uint32_t index; /* see span_buckets.h */
    uint32_t count;
};

/* All the passes through that region that ended in a period up to the event's time. */
struct log_span_counts {
    uint64_t period_us;
    uint64_t total_ns;
    uint64_t max_ns;
    uint64_t threshold_us;
    uint64_t dropped;
    uint64_t longest_dropped_ns;
    uint64_t uncounted;
    const struct log_bucket *buckets; /* in rising order */
    uint32_t bucket_count;            /* at most FORMAT_MAX_BUCKETS */
};

struct log_thread {
    uint64_t serial;
    uint32_t tid;
    char name[LOG_THREAD_NAME_SIZE];
};

struct log_event {
    enum record_type type; /* from RECORD_SAMPLE on, but not RECORD_END */
    uint64_t time_ns;      /* CLOCK_MONOTONIC */
    uint64_t weight_us;    /* CPU time, or a wait's duration */
    uint64_t number;
    const struct log_thread *thread; /* NULL: the process as a whole */
    struct log_context context;
    struct log_stack stack;
    bool is_in_kernel; /* a sample */
    struct {
        enum wait_state state;
        uint32_t holder_tid;
        uint64_t age_us;
        uint64_t lock_address;
        bool is_on_disk;
    } wait;
    struct {
        enum loss_reason reason;
        uint64_t samples;
        uint64_t wait_us;
    } loss;
    struct {
        enum note_code code;
        uint64_t value;
        const char *text;
    } note;
    struct {
        uint64_t size;
        uint64_t bytes;  /* that it stands for */
        bool is_carried; /* it is only said to be live, and was allocated age_ns ago */
        uint64_t age_ns;
    } block; /* its `number` is 0, and loss.reason says why, for allocations that were not kept */
    struct {
        uint64_t resident;
        uint64_t anonymous;
        uint64_t live;
    } memory;
    struct log_span span;
    struct log_span_counts counts;
};

#endif
