#include "outside/perf_record.h"

#include "base/clock.h"
#include "outside/perf_registers.h"

#include <sys/sysmacros.h>

struct identity {
    pid_t pid;
    pid_t tid;
    uint64_t time_ns;
    uint64_t event_id;
};

struct cursor {
    const struct perf_ring *ring;
    size_t offset;
    size_t end;
};

/* Returns how much the record had left, if that is less. */
static size_t take(struct cursor *cursor, void *out, size_t size)
{
    size = size < cursor->end - cursor->offset ? size : cursor->end - cursor->offset;
    perf_ring_read(cursor->ring, cursor->offset, out, size);
    cursor->offset += size;
    return size;
}

static uint64_t take_number(struct cursor *cursor)
{
    uint64_t number = 0;
    take(cursor, &number, sizeof number);
    return number;
}

static void take_text(struct cursor *cursor, char *text, size_t capacity)
{
    text[take(cursor, text, capacity - 1)] = '\0';
}

/* Leaves the cursor with the fields that depend on the type. */
static struct identity open_record(struct cursor *cursor, struct perf_event_header *header)
{
    struct identity identity = {0};
    perf_ring_read(cursor->ring, cursor->offset, header, sizeof *header);
    size_t used = perf_ring_used(cursor->ring) - cursor->offset;
    if (header->size < sizeof *header || header->size > used) { /* see perf_events.h */
        *header = (struct perf_event_header){
            .size = (uint16_t)(used < LARGEST_PERF_RECORD ? used : LARGEST_PERF_RECORD)};
        return identity;
    }
    cursor->end = cursor->offset + header->size;
    cursor->offset += sizeof *header;
    if (header->type == PERF_RECORD_SAMPLE) {
        take(cursor, &identity, sizeof identity);
    } else if (header->size >= sizeof *header + sizeof identity) {
        cursor->end -= sizeof identity;
        perf_ring_read(cursor->ring, cursor->end, &identity, sizeof identity);
    }
    return identity;
}

uint64_t perf_record_peek_time(const struct perf_ring *ring)
{
    struct perf_event_header header;
    return perf_ring_used(ring) ? open_record(&(struct cursor){.ring = ring}, &header).time_ns
                                : NEVER;
}

static void take_call_chain(struct cursor *cursor, struct perf_sample *sample)
{
    sample->kernel_depth = 0;
    sample->chain_length = 0;
    bool is_users = false;
    for (uint64_t left = take_number(cursor); left > 0; left--) {
        uint64_t address = take_number(cursor);
        if (address >= PERF_CONTEXT_MAX) {
            is_users = address == PERF_CONTEXT_USER;
        } else if (is_users && sample->chain_length < MAX_CHAINED_FRAMES) {
            sample->chain[sample->chain_length++] = address;
        } else if (!is_users && sample->kernel_depth < MAX_KERNEL_FRAMES) {
            sample->kernel_frames[sample->kernel_depth++] = address;
        }
    }
}

static void take_user_state(struct cursor *cursor, struct perf_sample *sample)
{
    sample->has_user_stack = false;
    if (take_number(cursor) != PERF_SAMPLE_REGS_ABI_64) {
        return;
    }
    uint64_t values[PERF_REGISTER_COUNT] = {0};
    take(cursor, values, sizeof values);
    sample->registers = registers_of_perf(values);
    /* The room is always the same. The last field says how much of it the stack has filled. */
    uint64_t filled = 0;
    if (take_number(cursor) > 0) {
        perf_ring_read(cursor->ring, cursor->end - sizeof filled, &filled, sizeof filled);
    }
    sample->stack_size = take(cursor, sample->stack + CPU_RED_ZONE, filled);
    sample->has_user_stack = sample->stack_size > 0 || !sample->is_in_kernel;
}

static void take_task(struct cursor *cursor, struct perf_record *record)
{
    struct {
        pid_t pid, parent_pid, tid, parent_tid;
    } task = {0};
    take(cursor, &task, sizeof task);
    record->pid = task.pid;
    record->tid = task.tid;
    record->parent_pid = task.parent_pid;
    record->parent_tid = task.parent_tid;
}

/* The thread that the record is about, which need not be the one that caused it. */
static void take_subject(struct cursor *cursor, struct perf_record *record)
{
    take(cursor, &record->pid, sizeof record->pid);
    take(cursor, &record->tid, sizeof record->tid);
}

static void take_mapping(struct cursor *cursor, struct mapping *mapping)
{
    struct {
        uint64_t start, size, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } fields = {0};
    take(cursor, &fields, sizeof fields);
    mapping->start = fields.start;
    mapping->end = fields.start + fields.size;
    mapping->offset = fields.offset;
    mapping->device = makedev(fields.major, fields.minor);
    mapping->inode = fields.inode;
    mapping->is_code = true; /* no others are asked for */
    take_text(cursor, mapping->path, sizeof mapping->path);
    proc_drop_deleted_mark(mapping->path);
}

size_t perf_record_read(const struct perf_ring *ring, size_t offset, struct perf_record *record)
{
    struct cursor cursor = {.ring = ring, .offset = offset};
    struct perf_event_header header;
    struct identity identity = open_record(&cursor, &header);
    record->type = header.type;
    record->pid = identity.pid;
    record->tid = identity.tid;
    record->time_ns = identity.time_ns;
    record->event_id = identity.event_id;
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        record->sample.is_in_kernel =
            (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        take_call_chain(&cursor, &record->sample);
        take_user_state(&cursor, &record->sample);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(&cursor, record);
        break;
    case PERF_RECORD_COMM:
        take_subject(&cursor, record);
        take_text(&cursor, record->name, sizeof record->name);
        record->is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_MMAP2:
        take_subject(&cursor, record);
        take_mapping(&cursor, &record->mapping);
        record->mapping.time_ns = record->time_ns;
        break;
    case PERF_RECORD_READ:
        take_subject(&cursor, record);
        record->cpu_ns = take_number(&cursor);
        break;
    default:
        break;
    }
    return header.size;
}

size_t perf_record_take(struct perf_ring *ring, struct perf_record *record)
{
    size_t size = perf_record_read(ring, 0, record);
    perf_ring_pop(ring, size);
    return size;
}
