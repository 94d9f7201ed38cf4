/*
 * Reads the logs that libprof writes. Link with -lprof-reader.
 *
 * The ten hottest functions of a log:
 *
 *     prof_reader *reader = NULL;
 *     prof_profile *profile = NULL;
 *     const struct prof_node *flat;
 *     if (prof_reader_open("prof.log", 0, &reader) < 0 ||
 *         prof_profile_load(reader, NULL, &profile) < 0 ||
 *         prof_profile_view(profile, PROF_VIEW_FLAT, &flat) < 0) {
 *         fprintf(stderr, "%s\n", prof_reader_last_error());
 *     } else {
 *         const struct prof_node *node = flat->first_child;
 *         for (int i = 0; node && i < 10; i++, node = node->next)
 *             printf("%8.3f s  %s\n", node->self_ns / 1e9, node->function->name);
 *     }
 *     prof_profile_free(profile);
 *     prof_reader_close(reader);
 *
 * A reader turns logs into events (parts 1 to 3). A profile adds events up (part 4).
 *
 * Calls that can fail return a negative errno, leave errno alone and never print or exit. Readers
 * share no state; use each reader and each profile from one thread at a time.
 *
 * The library allocates every struct in this file, and later versions may add fields at the end.
 * A string is never NULL: an unknown one is "". Strings come from the profiled program, so they may
 * hold control characters and invalid UTF-8. Times are nanoseconds since 1970.
 */
#ifndef PROF_READER_H
#define PROF_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The cause of the calling thread's last failed call to this library, as a sentence. */
const char *prof_reader_last_error(void);

/* ---- 1. Opening logs ------------------------------------------------------------------------ */

typedef struct prof_reader prof_reader;

/* With no flags, a reader gives the CPU time of every recording, each sample once. */
enum prof_read_flag {
    /* Elapsed time instead: only wall-clock recordings, and their waits have weight. */
    PROF_READ_WALL = 1 << 0,
    /* Give waits without PROF_READ_WALL too, with no weight. */
    PROF_READ_WAITS = 1 << 1,
    /* Never block, and expect files and directories to grow: see PROF_NEXT_AGAIN. */
    PROF_READ_FOLLOW = 1 << 2,
    /* Look up source files and lines, in debug information whose build id matches. */
    PROF_READ_LINES = 1 << 3,
    /* The same, and give inlined calls frames of their own. */
    PROF_READ_INLINES = 1 << 4,
    /* Leave out native frames. A stack with no script or JIT frame becomes [native]. */
    PROF_READ_SCRIPT_ONLY = 1 << 5,
    /* Give a sample once for each recording that holds it. */
    PROF_READ_DUPLICATES = 1 << 6,
    /* Name stripped functions from debug files on this machine. PROF_READ_LINES does so too. */
    PROF_READ_NAMES = 1 << 7,
    /* Give the passes through regions too: PROF_EVENT_SPAN and PROF_EVENT_SPAN_COUNTS. */
    PROF_READ_SPANS = 1 << 8,
    /* Like PROF_READ_WALL, each of these four chooses a metric, so give at most one. They read only
     * heap recordings, and every weight is then in bytes or a count, though its name ends in _ns.
     */
    PROF_READ_LIVE = 1 << 12,      /* bytes in use at the end of the time range, or of a process */
    PROF_READ_PEAK = 1 << 13,      /* bytes in use when all processes' total was highest */
    PROF_READ_ALLOCATED = 1 << 14, /* bytes allocated, whether freed or not */
    PROF_READ_ALLOCATIONS = 1 << 15, /* the number of allocations */
    /* With a metric of time: give the heap's events too, as the log has them and with no weight. */
    PROF_READ_HEAP = 1 << 16,
    /* Leave out CPython's own native frames from each stack that has a script frame. */
    PROF_READ_FOLD_INTERPRETER = 1 << 17
};

/* Opens a file, a named pipe or a directory of segments. gzip and zstd are recognised. */
int prof_reader_open(const char *path, unsigned flags, prof_reader **out);

/*
 * Or start empty, and add any number of inputs, which read as one log. More may be added at any
 * time, even after the end. A descriptor or memory stays the caller's and must last until it has
 * been read. `name` is for messages, and may be NULL.
 */
int prof_reader_new(unsigned flags, prof_reader **out);
int prof_reader_add_path(prof_reader *reader, const char *path);
int prof_reader_add_fd(prof_reader *reader, int fd, const char *name);
int prof_reader_add_memory(prof_reader *reader, const void *data, size_t size, const char *name);

/* Closing NULL is fine. */
void prof_reader_close(prof_reader *reader);

/* Damage, missing debug information and filters that match nothing are warnings, not errors. */
typedef void prof_warning_handler(void *argument, const char *message);
void prof_reader_on_warning(prof_reader *reader, prof_warning_handler *handler, void *argument);

/* Called as input is read. `total_bytes` is 0 while it is unknown; at the end, both are equal. */
typedef void prof_progress_handler(void *argument, uint64_t done_bytes, uint64_t total_bytes);
void prof_reader_on_progress(prof_reader *reader, prof_progress_handler *handler, void *argument);

/* One more place to look for binaries and debug files, by build id or by file name. */
int prof_reader_add_debug_dir(prof_reader *reader, const char *path);

/* Names generated code that was [unknown] when it was recorded, in what is read from now on. A file
 * called perf-PID.map is for that process, and any other for all. */
int prof_reader_add_perf_map(prof_reader *reader, const char *path);

/* ---- 2. Choosing what to read --------------------------------------------------------------- */

enum prof_filter {
    PROF_FILTER_RECORDING, /* a name, or a number from 1 */
    PROF_FILTER_PROCESS,   /* a pid, or a program's file name */
    PROF_FILTER_THREAD,    /* a tid, or a name */
    PROF_FILTER_REGION,    /* a name; regions within it count too */
    PROF_FILTER_LABEL,     /* "KEY=VALUE", or "KEY" for any value */
    PROF_FILTER_FROM,      /* "1.5s" into the log, "5m ago", "14:30", "2026-01-31T14:30:00Z" */
    PROF_FILTER_TO,
    PROF_FILTER_MODE, /* "user" or "kernel" */
    /* "20ms": only what lies within passes through PROF_FILTER_REGION that lasted this long. Events
     * are held back until their pass's length is known, so they may come out of order. */
    PROF_FILTER_SLOWER_THAN
};

/*
 * Set filters before the first read. Several of one kind (for labels, of one key) are alternatives;
 * an event must pass every kind. A name, key or value may be a shell pattern, such as "worker-*".
 * A wait that crosses an end of the time range is clipped to it.
 */
int prof_reader_filter(prof_reader *reader, enum prof_filter kind, const char *value);

/* The time range as numbers. `to_ns` itself is outside it. */
int prof_reader_filter_time(prof_reader *reader, int64_t from_ns, int64_t to_ns);

/* ---- 3. Events ------------------------------------------------------------------------------ */

/*
 * Modules, functions, frames, stacks and threads are shared: equal ones have one address, whichever
 * recording or process they came from, and an `id` that counts from 0 within their kind. They and
 * the recordings last until the reader is closed and the profiles made from it are freed.
 */

/* An executable or a shared library. Its addresses are ELF virtual addresses. */
struct prof_module {
    uint32_t id;
    const char *path;
    const char *name;     /* the last part of the path */
    const char *build_id; /* in hexadecimal */
    uint64_t start_address;
    uint64_t end_address;
    uint64_t load_bias; /* in the first process that had it */
    bool lacked_file;   /* it was deleted or unreadable, so at most its exports have names */
};

enum prof_code_kind {
    PROF_CODE_NATIVE,
    PROF_CODE_JIT,
    PROF_CODE_SCRIPT,
    PROF_CODE_MARKER /* not code: [truncated], [lost], [unsampled], [native], [libprof] */
};

/* Why a stack may end in a function. */
enum prof_unwind_gap {
    PROF_GAP_NONE,
    PROF_GAP_NO_DATA,    /* it has no unwind data */
    PROF_GAP_UNUSABLE,   /* that is broken, or too intricate */
    PROF_GAP_COMPRESSED, /* that is in a compressed .debug_frame */
    PROF_GAP_GO_SWITCH,  /* Go switches stacks there */
    PROF_GAP_GO_VERSION  /* it is from a Go whose tables are not known */
};

/* The parts and clones that a compiler makes of it, such as work.cold, count as the function. */
struct prof_function {
    uint32_t id;
    enum prof_code_kind kind;
    const char *name;                 /* demangled; or "libz.so.1+0x4b0", or "[unknown]" */
    const char *symbol;               /* as the symbol table has it, but for a part's suffix */
    const struct prof_module *module; /* may be NULL */
    const char *file;
    uint32_t line; /* of its definition; 0 if unknown */
    /* Functions with the very same code, any of which may be the one that ran. Each name ends in a
     * line break, and the last is "..." if there are more than the log holds. */
    const char *other_names;
    enum prof_unwind_gap unwind_gap;
};

/* A place in a function. */
struct prof_frame {
    uint32_t id;
    const struct prof_function *function;
    uint64_t address;       /* in the module if there is one, else in the process; 0 in scripts */
    uint64_t offset;        /* of the address from the start of the machine-code function */
    bool is_return_address; /* the call itself is at address - 1 */
    bool is_inlined;        /* into its caller's frame, which has the same address */
    uint32_t line;          /* 0 if unknown */
    const char *file;
    const char *symbol; /* its function's, with the suffix of the part or clone that it is in */
};

/*
 * A stack is its innermost frame and the stack of its caller:
 *
 *     for (const struct prof_stack *stack = event->stack; stack; stack = stack->caller)
 *         puts(stack->frame->function->name);
 */
struct prof_stack {
    uint32_t id;    /* above its caller's */
    uint32_t depth; /* 1 for the outermost frame */
    const struct prof_frame *frame;
    const struct prof_stack *caller;
    bool is_truncated; /* the outermost frame is [truncated], not the thread's root */
};

/* A renamed thread comes again under a new id, with the same process key and serial. */
struct prof_thread_info {
    uint32_t id;
    uint32_t pid;
    uint32_t tid; /* 0 stands for the process as a whole */
    uint64_t process_key;
    uint64_t serial; /* tells apart threads that had the same tid */
    const char *name;
};

/* Below 16, the time was sampled but [lost]; from 16 on, it was [unsampled]. */
enum prof_loss_reason {
    PROF_LOSS_RING_FULL = 1,
    PROF_LOSS_OUTPUT_FULL = 2,
    PROF_LOSS_NO_MEMORY = 3,
    PROF_LOSS_DAMAGED = 4, /* its definitions were in a damaged part of the log */
    PROF_LOSS_NOT_COVERED = 16,
    PROF_LOSS_SIGNAL_BLOCKED = 17,
    PROF_LOSS_NO_TIMER = 18,
    PROF_LOSS_HANDLER_REPLACED = 19,
    PROF_LOSS_START_UP = 20,
    PROF_LOSS_KERNEL_TIME = 21, /* its marker is [kernel] */
    PROF_LOSS_IN_KERNEL = 23,
    PROF_LOSS_THROTTLED = 24,
    PROF_LOSS_REASONS = 32 /* every reason is below this */
};

/* What a series of events adds up to. All CPU time is cpu_ns + lost_ns + unsampled_ns. */
struct prof_totals {
    uint64_t weight_ns; /* what views show: all CPU time, or with PROF_READ_WALL elapsed time */
    uint64_t samples;
    uint64_t cpu_ns;       /* of the samples */
    uint64_t truncated_ns; /* the part of cpu_ns whose stacks did not reach the root */
    uint64_t lost_ns;
    uint64_t lost_samples;
    uint64_t unsampled_ns;
    uint64_t wait_ns;      /* of the waits */
    uint64_t lost_wait_ns; /* waiting time that has no stack */
    uint64_t overhead_ns;  /* CPU time of libprof's own threads; in none of the above */
    int64_t first_ns;      /* the span of the events; both are 0 if there were none */
    int64_t last_ns;
    uint64_t loss_ns[PROF_LOSS_REASONS]; /* lost_ns and unsampled_ns by reason */
    /* The heap. All but the last four are estimates. */
    double weight_variance; /* weight_ns is within 1.96 times its square root, 95% of the time */
    uint64_t allocated_bytes;
    uint64_t allocations;
    uint64_t live_bytes;
    uint64_t live_blocks;
    uint64_t lost_bytes[PROF_LOSS_NOT_COVERED]; /* allocated, with no stack; by reason */
    uint64_t most_live_bytes;                   /* the highest reading of any one process */
    uint64_t most_resident_bytes;
    uint64_t most_anonymous_bytes;
    uint64_t allocation_samples;
    uint64_t live_samples;
};

enum prof_end_reason {
    PROF_END_NONE = 0, /* cut short, or still being written */
    PROF_END_STOPPED = 1,
    PROF_END_EXIT = 2,
    PROF_END_EXEC = 3,
    PROF_END_DURATION_LIMIT = 4,
    PROF_END_SIZE_LIMIT = 5,
    PROF_END_SEGMENT = 6 /* it goes on in a segment that was not read */
};

struct prof_recording_info {
    uint32_t number; /* from 1, in order of appearance */
    uint64_t id;
    /* If the header was lost, the next fields are empty and times count from 0, not from 1970. */
    bool has_header;
    const char *name;
    const char *command;
    const char *program; /* the file name at the start of the command */
    uint32_t pid;
    uint32_t parent_pid;
    uint64_t process_key; /* changes at fork and exec */
    int64_t start_ns;
    int64_t start_monotonic_ns;
    uint32_t hz;            /* as asked for */
    uint32_t tick_ns;       /* the length of the kernel's tick */
    uint32_t max_depth;     /* 0: it only holds a note, about a program that was left out */
    uint32_t machine;       /* as ELF's e_machine */
    uint32_t minor_version; /* of the log format */
    bool is_wall;           /* PROF_WALL */
    bool is_chosen_threads; /* PROF_THIS_THREAD */
    /* These change as the log is read. */
    int64_t end_ns;
    enum prof_end_reason end_reason;
    const struct prof_totals *totals; /* includes samples that other recordings hold too */
    bool is_outside;   /* sampled by perf events, so it has no regions, labels or waits */
    bool has_heap;     /* PROF_HEAP */
    const char *title; /* that the process has given itself, such as "nginx: worker process" */
    bool has_modes;    /* its samples tell user from kernel time */
    bool has_spans;    /* PROF_SPANS */
};

/* A label. These come in arrays, so this struct alone will never grow. */
struct prof_tag {
    const char *key;
    const char *value;
};

/* A thread's regions and labels. They last as long as their event: see prof_reader_keep_tags. */
struct prof_tags {
    uint32_t id; /* only in kept tags, where it counts from 0 */
    uint32_t region_count;
    uint32_t label_count;
    const char *const *regions; /* outermost first */
    const struct prof_tag *labels;
};

enum prof_event_type {
    PROF_EVENT_BEGIN,      /* of a recording; once, however many segments it has */
    PROF_EVENT_SAMPLE,     /* CPU time in a stack */
    PROF_EVENT_WAIT,       /* time off the CPU that ends at time_ns; long ones come in pieces */
    PROF_EVENT_LOSS,       /* time whose stack is [lost] or [unsampled] */
    PROF_EVENT_OVERHEAD,   /* CPU time of libprof's own threads; it has no weight */
    PROF_EVENT_THREAD_END, /* the thread has ended */
    PROF_EVENT_NOTE,       /* something that the library wants the user to know */
    PROF_EVENT_END,        /* of a recording; at the end of the input if it has none of its own */
    PROF_EVENT_ALLOCATION, /* a sampled block; or with a prof_loss_reason, bytes that are [lost] */
    PROF_EVENT_LIVE,       /* a sampled block that is in use: see prof_reader_give_live */
    PROF_EVENT_MEMORY,     /* a reading of the process's memory; `bytes` are live */
    /* Only with PROF_READ_HEAP. */
    PROF_EVENT_FREE,   /* of the block with this number */
    PROF_EVENT_CENSUS, /* blocks below this number are free, unless given as live since time_ns */
    /* Only with PROF_READ_SPANS. */
    PROF_EVENT_SPAN,       /* one pass through the innermost of its regions, up to time_ns */
    PROF_EVENT_SPAN_COUNTS /* all the passes through that region in a period up to time_ns */
};

enum prof_mode { PROF_MODE_UNKNOWN, PROF_MODE_USER, PROF_MODE_KERNEL };

enum prof_wait_state { PROF_WAIT_BLOCKED = 1, PROF_WAIT_FOR_CPU = 2, PROF_WAIT_ON_MUTEX = 3 };

enum prof_note_code {
    PROF_NOTE_SLOWER_RATE = 1,     /* value: the rate in use, in Hz */
    PROF_NOTE_MISSING_ABILITY = 2, /* the text says which */
    PROF_NOTE_GAP = 3,             /* value: for how many microseconds nothing was recorded */
    PROF_NOTE_DISCARDED = 4,       /* value: how many microseconds of data were discarded */
    PROF_NOTE_LEFT_OUT = 5         /* the text says which program, and why; value: how many runs */
};

/* A pass through a region that was kept singly, because it was long, sampled or incomplete. Its
 * event has the thread and the labels that it ended with. */
struct prof_span {
    uint64_t id; /* unique in its process */
    int64_t start_ns;
    uint64_t length_ns; /* without paused_ns */
    uint64_t paused_ns;
    bool was_sampled;
    /* With either of these it was longer than this, and is not among the counts. */
    bool began_earlier; /* than the recording */
    bool is_unfinished; /* when the recording, its thread or its context ended */
};

/* A histogram of the passes that one thread ended, in about a second. A time range takes it if it
 * holds the middle of the period. PROF_FILTER_SLOWER_THAN leaves only the buckets that are slow. */
struct prof_span_counts {
    uint64_t period_ns;
    uint64_t count;
    uint64_t total_ns;
    uint64_t max_ns;
    uint32_t bucket_count;
    const uint64_t *bucket_lengths_ns; /* rising; each is within 1.6% of all passes in its bucket */
    const uint64_t *bucket_counts;
    /* Passes this long were kept singly, except for some that came too fast. */
    uint64_t threshold_ns;
    uint64_t dropped;
    uint64_t longest_dropped_ns;
    uint64_t uncounted; /* passes of unknown regions and lengths; the event has no region then */
};

/* One thread's samples come in order of time, and so do its waits. Nothing else is ordered. */
struct prof_event {
    enum prof_event_type type;
    uint32_t code; /* a prof_wait_state, prof_loss_reason, prof_note_code or prof_end_reason */
    int64_t time_ns;
    const struct prof_recording_info *recording;
    const struct prof_thread_info *thread; /* never NULL */
    const struct prof_tags *tags;          /* never NULL */
    const struct prof_stack *stack;        /* of a sample, wait, loss or overhead; else NULL */
    uint64_t weight_ns; /* what a view should add to the stack; 0 for events that it should skip */
    uint64_t cpu_ns;
    uint64_t wait_ns;
    uint64_t samples; /* 1 in a sample; in a loss, how many were dropped */
    uint64_t number;  /* the same in every recording that holds this event; or 0 */
    /* Waits. */
    uint64_t age_ns; /* how long the thread had been in this wait by time_ns */
    uint64_t lock_address;
    uint32_t holder_tid; /* 0 if unknown */
    /* Notes. */
    uint64_t value;
    const char *text;
    enum prof_mode mode; /* of cpu_ns */
    bool is_on_disk;     /* a wait that is PROF_WAIT_BLOCKED */
    /* The heap. A live block was allocated age_ns before time_ns. */
    uint64_t size;  /* of the sampled block */
    uint64_t bytes; /* that it stands for, in so many blocks: */
    uint64_t blocks;
    double weight_variance;
    uint64_t resident_bytes;
    uint64_t anonymous_bytes; /* the part of those that no file backs */
    /* Spans. Each is NULL where it does not apply. */
    const uint64_t *span_ids; /* of a sample or wait: the pass through each of its regions */
    const struct prof_span *span;
    const struct prof_span_counts *counts;
};

enum prof_next {
    PROF_NEXT_END = 0,
    PROF_NEXT_EVENT = 1,
    PROF_NEXT_AGAIN = 2 /* nothing yet: with PROF_READ_FOLLOW, or on a non-blocking descriptor */
};

/*
 * Returns a prof_next, or a negative errno that every later call repeats. The event is the
 * reader's, and valid until the next call.
 *
 *     const struct prof_event *event;
 *     while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT)
 *         ...
 */
int prof_reader_next(prof_reader *reader, const struct prof_event **event);

/* After PROF_NEXT_AGAIN, sleeps until there may be more, a signal comes, or the time is up. */
void prof_reader_wait(prof_reader *reader, int timeout_ms);

/* With a metric of the heap, the blocks in use (with PROF_READ_PEAK, at the peak) come at the end
 * of the input, dated by their allocation. This has them come next, as of what has been read so
 * far. It returns how many. Each time, they take the place of the earlier ones in the reader's
 * totals. */
int prof_reader_give_live(prof_reader *reader);

/* The latest event's tags, made shared and lasting like its stack. NULL if memory runs out. */
const struct prof_tags *prof_reader_keep_tags(prof_reader *reader);

/* What has been read so far. It lasts as long as the reader. */
struct prof_reader_summary {
    uint64_t recordings; /* that passed the filters */
    uint64_t bytes;      /* after decompression */
    uint64_t damaged_bytes;
    uint64_t missing_chunks;
    uint64_t warnings;
    const struct prof_totals *totals; /* of the events that were given */
    /* Known at the end: recordings that break off, or stop at a segment's end, with the rest
     * missing. One that is still being written into a directory does not count. */
    uint64_t unfinished_recordings;
    int64_t peak_ns;   /* with PROF_READ_PEAK: when it was */
    int64_t origin_ns; /* what a time such as "1.5s" in a filter counts from */
};
const struct prof_reader_summary *prof_reader_summarize(const prof_reader *reader);

/* The recordings that have passed the filters, from index 0; NULL after the last. */
const struct prof_recording_info *prof_reader_recording(const prof_reader *reader, size_t index);

/* The function with this id, or NULL. It may be in no event that has passed the filters. */
const struct prof_function *prof_reader_function(const prof_reader *reader, size_t id);

/* The value of a label, or NULL. */
const char *prof_tags_find(const struct prof_tags *tags, const char *key);

/* An event's code in a few words, such as "the thread's ring was full". */
const char *prof_event_code_text(enum prof_event_type type, uint32_t code);

/* ---- 4. Profiles ---------------------------------------------------------------------------- */

typedef struct prof_profile prof_profile;

/*
 * Adds up all that the reader has, or with PROF_READ_FOLLOW all that it has for now. The profile
 * may outlive the reader. `group_by` is NULL, or splits it into groups as well: "recording",
 * "program", "process", "thread", "module", "mode", "state", "region", "label:KEY" or
 * "time:DURATION". Only recordings can overlap.
 */
int prof_profile_load(prof_reader *reader, const char *group_by, prof_profile **out);

/* Or start empty, and add events of that reader, or time in its stacks, as you choose. */
int prof_profile_new(prof_reader *reader, const char *group_by, prof_profile **out);
int prof_profile_add(prof_profile *profile, const struct prof_event *event);
int prof_profile_add_stack(prof_profile *profile, const struct prof_stack *stack, uint64_t ns);

/* Frees its groups and views too. Freeing NULL is fine. */
void prof_profile_free(prof_profile *profile);

/* In what follows, an index counts from 0 and gives NULL after the last. */

const struct prof_totals *prof_profile_totals(const prof_profile *profile);

/* Each distinct stack with its time, in order of appearance. */
const struct prof_stack *prof_profile_stack(const prof_profile *profile, size_t index,
                                            uint64_t *ns);

/* Note events, without repeats. The runs of a program that was left out are added up. */
const struct prof_event *prof_profile_note(const prof_profile *profile, size_t index);

/* The groups, heaviest first (by time, earliest first). Each is a profile with a name. */
prof_profile *prof_profile_group(prof_profile *profile, size_t index);
const char *prof_profile_name(const prof_profile *profile);

/* The name of the group that an event belongs in, for adding up other things than time. It lasts
 * until the next call on the profile. NULL if it is in none, or memory runs out. */
const char *prof_profile_group_name(prof_profile *profile, const struct prof_event *event);

/* Every view is a tree. Its root has no function, and holds the total. */
struct prof_node {
    const struct prof_function *function;
    const char *file; /* with the line, only in the views of lines */
    uint32_t line;
    uint64_t self_ns;
    uint64_t total_ns; /* callees included; recursion counts once */
    uint32_t depth;    /* 0 at the root */
    const struct prof_node *parent;
    const struct prof_node *first_child;
    const struct prof_node *next; /* its next sibling */
    double self_variance;         /* as in struct prof_totals; 0 for time */
    double total_variance;
};

enum prof_view {
    PROF_VIEW_FLAT,    /* one child for each function, by own time */
    PROF_VIEW_LINES,   /* one child for each line of each function, by own time */
    PROF_VIEW_TREE,    /* callers above callees, by total time */
    PROF_VIEW_INVERTED /* callees above callers, by total time */
};

/* A view lasts until the profile is added to or freed. */
int prof_profile_view(prof_profile *profile, enum prof_view view, const struct prof_node **root);

/*
 * The root's one child is `function`, if it was sampled; below that are the others that call it. In
 * a recursion a sample counts once for each of them, and a path ends at the function itself.
 */
int prof_profile_callers(prof_profile *profile, const struct prof_function *function,
                         const struct prof_node **root);

/* The next node from top to bottom, or NULL. Without `descend`, it skips the node's children. */
const struct prof_node *prof_node_after(const struct prof_node *node, bool descend);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
