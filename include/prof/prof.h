/* libprof: a sampling profiler that a program switches on around the work it cares about.
 *
 *     int fd = open("prof.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
 *     prof_enable(fd, NULL);
 *     work();
 *     prof_disable(fd);
 *
 * Link with -lprof. Then run `prof report prof.log`, or read the log with <prof/reader.h>.
 *
 * Calls return 0 or a negative errno, and prof_last_error() explains a failure. They leave errno
 * alone, never print, abort or exit, may be made from any thread, and are not cancellation points.
 * Only those that say so may be made in a signal handler. Strings are copied.
 *
 * The program has two duties: to leave prof_signal() out of its sigwait and signalfd sets, and to
 * leave room on its stacks for one signal frame. */
#ifndef PROF_PROF_H
#define PROF_PROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Recording ---- */

enum prof_flag {
    /* Also record where threads wait. They are not signalled for it. */
    PROF_WALL = 1 << 0,
    /* Record only the threads that enable, each until it disables or ends. */
    PROF_THIS_THREAD = 1 << 1,
    /* Also count and time every pass through a region, which is called a span. */
    PROF_SPANS = 1 << 2,
    /* Also sample allocations: see "The heap" below. Not with PROF_THIS_THREAD. */
    PROF_HEAP = 1 << 3,
    /* Show the frames of the CPython, 3.11 to 3.15, that the program is linked with. Recordings
     * that run at the same time get them too. */
    PROF_PYTHON = 1 << 4
};

/* Start from PROF_OPTIONS_INIT. Zero means the default in every field. */
struct prof_options {
    uint32_t size;
    uint32_t flags;           /* enum prof_flag */
    const char *name;         /* names the recording; cut to PROF_MAX_NAME bytes */
    uint32_t hz;              /* per CPU second: 1 to 10,000; default 250, at most the tick rate */
    uint32_t max_depth;       /* frames kept of each stack: 1 to 4,096; default 512 */
    uint32_t stop_timeout_ms; /* how long to wait for a pipe or socket; default 2,000 */
    uint32_t reserved;        /* must be 0 */
    /* At either limit the recording ends itself. It still needs its prof_disable or prof_stop. */
    uint64_t duration_limit_ms; /* default: none */
    uint64_t size_limit;        /* bytes written, at least PROF_MIN_SIZE_LIMIT; default: none */
    uint64_t heap_interval;     /* mean bytes between sampled allocations; default 512 KiB */
    /* With PROF_SPANS: spans this long are kept singly, besides being counted; default 1,000. */
    uint64_t span_threshold_us;
};

enum { PROF_MAX_HEAP_INTERVAL = 1 << 30 };

#define PROF_OPTIONS_INIT                                                                          \
    {                                                                                              \
        sizeof(struct prof_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0                                  \
    }

/* Begins a recording on `fd`, which stays the caller's: the library only writes to it. `options`
 * may be NULL. If one is running there already this joins it, and the first options stand. Any
 * number of recordings may follow one another on a descriptor, and the reader returns them all. */
int prof_enable(int fd, const struct prof_options *options);

/* Matches one prof_enable; the last ends the recording. Whatever that one returns, no further byte
 * is written. On 0 the kernel has it all. Otherwise:
 *     -ENOENT     nothing is enabled on `fd`
 *     -ETIMEDOUT  a pipe or socket did not take the rest in time
 *     -EBADF      `fd` was closed or reused meanwhile
 * or what write gave, such as -ENOSPC or -EPIPE. */
int prof_disable(int fd);

/* The same with a handle. prof_start always begins a new recording. Recordings do not form a stack:
 * each gets every sample in its time and scope. prof_stop frees the handle whatever it returns, and
 * does nothing for NULL. A forked child inherits no recording. */
typedef struct prof_recording prof_recording;
int prof_start(int fd, const struct prof_options *options, prof_recording **out);
int prof_stop(prof_recording *recording);

/* Writes out what every recording has sampled so far. That also happens every 100 ms. */
int prof_flush(void);

/* Start from PROF_STATS_INIT. All CPU time is sampled_ns + lost_ns + unsampled_ns. */
struct prof_recording_stats {
    uint32_t size;
    uint32_t achieved_hz; /* samples per second of the CPU time that they stand for */
    uint64_t samples;
    uint64_t sampled_ns;
    uint64_t lost_samples; /* taken, but dropped by a full buffer or a failing output */
    uint64_t lost_ns;
    uint64_t unsampled_ns; /* CPU time that no timer covered */
    uint64_t overhead_ns;  /* CPU time of the library's own threads */
    uint64_t bytes;        /* written so far */
};

#define PROF_STATS_INIT                                                                            \
    {                                                                                              \
        sizeof(struct prof_recording_stats), 0, 0, 0, 0, 0, 0, 0, 0                                \
    }

/* How a recording has done so far, by its handle or by the descriptor that it is enabled on. */
int prof_stats(prof_recording *recording, struct prof_recording_stats *stats);
int prof_fd_stats(int fd, struct prof_recording_stats *stats);

/* ---- Recording without end ---- */

/* What to do when no switch has been requested for consumer_timeout_ms. The next request ends
 * either, and the log states what is missing. */
enum prof_timeout_policy {
    PROF_KEEP_NEWEST = 0,   /* go on, but discard the open segment instead of finishing it */
    PROF_PAUSE_SAMPLING = 1 /* finish it, and pause this recording alone */
};

/* The default of max_bytes, and the least that max_bytes, rotate_bytes and size_limit may be. */
enum {
    PROF_DEFAULT_MAX_BYTES = 100 * 1024 * 1024,
    PROF_MIN_DIRECTORY_BYTES = 16 * 1024,
    PROF_MIN_SEGMENT_BYTES = 2 * 1024,
    PROF_MIN_SIZE_LIMIT = 2 * 1024
};

#define PROF_NEVER UINT64_MAX /* for rotate_ms */

/* Start from PROF_DIRECTORY_OPTIONS_INIT. Zero means the default in every field. */
struct prof_directory_options {
    uint32_t size;
    /* When to switch to a new segment. */
    int32_t rotate_signal; /* such as SIGUSR2, which the program must not handle; default: none */
    uint64_t rotate_ms;    /* default: 60 s, or PROF_NEVER with a consumer timeout */
    uint64_t rotate_bytes; /* at most half of max_bytes; default: an eighth */
    /* The bounds, over all segments there: open ones too, and those of other processes. The oldest
     * are deleted to keep them. No other file is counted or touched. */
    uint64_t max_bytes;  /* default: 100 MiB */
    uint64_t max_age_ms; /* default: none */
    uint32_t max_files;  /* at least 2; default: none */
    /* For when a consumer requests the switches, and might get stuck. */
    uint32_t on_timeout;          /* enum prof_timeout_policy */
    uint64_t consumer_timeout_ms; /* default: none */
};

#define PROF_DIRECTORY_OPTIONS_INIT                                                                \
    {                                                                                              \
        sizeof(struct prof_directory_options), 0, 0, 0, 0, 0, 0, 0, 0                              \
    }

/* Records into a directory, which is made if need be, until prof_stop. Either options may be NULL.
 * The log is cut into segments that each read by themselves, with every sample in exactly one. A
 * segment is named prof-*.open while it is written, and prof-*.log once it is whole. If the
 * program changes its user, that user must be able to write there, or later calls give -EACCES. */
int prof_start_directory(const char *path, const struct prof_options *options,
                         const struct prof_directory_options *directory_options,
                         prof_recording **out);

/* Requests a switch, as `prof rotate` and the signal do. On 0, the finished segments hold
 * everything that was sampled before the call. After -ETIMEDOUT or an error of the disk, such as
 * -ENOSPC, the switch is still made once it can be. -ESHUTDOWN means that the recording has reached
 * a limit. */
int prof_rotate(prof_recording *recording);

/* ---- Watching a running program ---- */

/* Lets `prof top` and `prof stream` connect to a Unix socket at `path`, until prof_stop. With a
 * NULL path they find it by the pid. Only the same user and root may connect, up to 16 at once.
 * Each gets a wall-clock recording of its own with these options, and none can hold up the program.
 * While nobody watches, nothing is sampled. A socket that a dead process left is replaced, but:
 *     -EADDRINUSE  a running process listens there
 *     -EEXIST      the path names something else */
int prof_listen(const char *path, const struct prof_options *options, prof_recording **out);

/* ---- Pausing ---- */

/* Paused time appears in no recording. Pauses are counted, an unmatched resume does nothing, and a
 * pause holds whether or not anything records. All four may be called in a signal handler. */
void prof_pause(void);
void prof_resume(void);
void prof_thread_pause(void); /* the calling thread alone */
void prof_thread_resume(void);

/* ---- Regions and labels ---- */

/* They belong to the calling thread, and are copied onto its samples. They make no system call and
 * take no lock after a thread's first, so they can stay in the code while nothing records. */

enum {
    PROF_MAX_NAME = 127,        /* bytes; longer names and values are cut between characters */
    PROF_MAX_REGION_DEPTH = 32, /* deeper regions are matched with their ends, but not recorded */
    PROF_MAX_LABELS = 16,       /* one more gives -ENOSPC */
    PROF_MAX_LABEL_KEY = 63     /* bytes; a longer key gives -ENAMETOOLONG */
};

/* Regions nest. An end with no region open does nothing. With PROF_SPANS, a pass counts on the
 * thread and under the labels that it ends with. One that a copied context inherits counts only in
 * the original. */
void prof_region_begin(const char *name);
void prof_region_end(void);

/* Begins a region that ends with the enclosing block, also on return and on a C++ exception:
 *     PROF_REGION("parse"); */
#define PROF_REGION(name)                                                                          \
    __attribute__((cleanup(prof_scope_end_), unused)) char PROF_JOIN_(prof_scope_, __COUNTER__) =  \
        (prof_region_begin(name), '\0')

/* A NULL value clears the label. */
int prof_label_set(const char *key, const char *value);

/* A context is a set of regions and labels that can move between threads and coroutines:
 *
 *     prof_context_copy(&job->context);                       where the job is made
 *
 *     prof_context *own = prof_context_switch(job->context);  where it runs
 *     run(job);
 *     prof_context_switch(own);
 *     prof_context_free(job->context);
 *
 * Region and label calls change whichever context is current. One context may be current on one
 * thread at a time. NULL stands for the thread's own, and freeing NULL is fine. */
typedef struct prof_context prof_context;
int prof_context_copy(prof_context **out);
prof_context *prof_context_switch(prof_context *context); /* returns the one before */
void prof_context_free(prof_context *context);

/* ---- The heap ---- */

/* With PROF_HEAP, linking prof-heap (before any other allocator) reports malloc and operator new.
 * An arena or a built-in allocator reports its own blocks with these: the first after it has handed
 * one out, the second before it can be handed out again, on any thread. A block that was never
 * reported may be freed. Both keep errno, and are safe in a signal handler. */
void prof_heap_allocated(const void *block, size_t size);
void prof_heap_freed(const void *block);

/* ---- Interpreters ---- */

/* An interpreter keeps a shadow stack, and samples show its frames among the native ones:
 *
 *     prof_script_define("area", "shapes.lua", 12, &function->prof);  once
 *
 *     prof_script_push(function->prof, PROF_HERE);                    at each call
 *     run(function);
 *     prof_script_pop();
 *
 * A definition holds for every later recording, in forked children too, and is never freed; making
 * it again gives the same one. `file` may be NULL and `line` 0. */
typedef struct prof_script_function prof_script_function;
int prof_script_define(const char *name, const char *file, uint32_t line,
                       const prof_script_function **out);

/* `native_frame` is any address in the stack frame of the C function that runs the script function,
 * which then shows as called by it. These make no system call and take no lock after a thread's
 * first push. Frames past a stack's capacity show as [script stack overflow]. A pop too many does
 * nothing, and the log gets a note. */
#define PROF_HERE __builtin_frame_address(0)
enum { PROF_SCRIPT_DEPTH = 1024 }; /* the capacity of a thread's own shadow stack */
void prof_script_push(const prof_script_function *function, const void *native_frame);
void prof_script_pop(void);
void prof_script_set_line(uint32_t line); /* of the innermost frame; 0: unknown, as after a push */

/* Note the depth before a setjmp or a try, and go back to it where the error is caught. */
uint64_t prof_script_depth(void);
void prof_script_unwind(uint64_t depth);

/* Each coroutine has a shadow stack, for one thread at a time. A capacity of 0 means
 * PROF_SCRIPT_DEPTH. Freeing NULL is fine. */
typedef struct prof_script_stack prof_script_stack;
int prof_script_stack_new(uint32_t capacity, prof_script_stack **out);
void prof_script_stack_free(prof_script_stack *stack);

/* For coroutines with native stacks of their own: call it with each switch of those. NULL stands
 * for the thread's own. Returns the one before. */
prof_script_stack *prof_script_switch(prof_script_stack *stack);

/* For coroutines that run on their resumer's native stack: until the matching yield, this stack's
 * frames follow the current ones. Those that it has already now show as called by `native_frame`.
 */
void prof_script_resume(prof_script_stack *stack, const void *native_frame);
void prof_script_yield(void);

/* ---- Generated code ---- */

/* How to get from generated code to its caller. On aarch64, a frame pointer is set up by
 * stp x29, x30, [sp, #-16]!; mov x29, sp, and a fixed frame has x30 in its top word. */
enum prof_jit_step {
    PROF_JIT_FRAME_POINTER = 0, /* it starts with push %rbp; mov %rsp,%rbp */
    PROF_JIT_FIXED_FRAME = 1, /* it moves the stack pointer once each way, and leaves %rbp alone */
    PROF_JIT_UNWIND_DATA = 2  /* it has .eh_frame entries, as for __register_frame */
};

/* Start from PROF_JIT_CODE_INIT. */
struct prof_jit_code {
    uint32_t size;
    uint32_t step; /* enum prof_jit_step */
    const void *start;
    uint64_t length;
    const char *name;
    const char *file; /* may be NULL */
    uint32_t line;
    uint32_t frame_size;     /* of a fixed frame: the bytes below the return address */
    const void *unwind_data; /* it is copied */
    uint64_t unwind_size;
};

#define PROF_JIT_CODE_INIT                                                                         \
    {                                                                                              \
        sizeof(struct prof_jit_code), 0, 0, 0, 0, 0, 0, 0, 0, 0                                    \
    }

/* Add code before it first runs, and remove it before it is overwritten. A sample gets the name
 * that its address had when it was taken. Adding replaces code with the same start. Ranges hold for
 * every later recording, in forked children too. /tmp/perf-PID.map is read with no call at all. */
int prof_jit_add(const struct prof_jit_code *code);
int prof_jit_remove(const void *start);

/* ---- About the library ---- */

/* The cause of the calling thread's last failure, and its remedy. Valid until its next failure. */
const char *prof_last_error(void);

/* The signal that takes samples: SIGURG, unless the environment variable PROF_SIGNAL names another.
 * Signals of this number that are not ours go to the handler that was there before. Under
 * `prof record` the program may use it too, and samples then come by another. */
int prof_signal(void);

/* Such as "1.2.0". */
const char *prof_version(void);

#pragma GCC visibility pop

/* The parts of PROF_REGION. */
#define PROF_JOIN_(left, right) PROF_JOIN_NOW_(left, right)
#define PROF_JOIN_NOW_(left, right) left##right
static inline void prof_scope_end_(const char *scope)
{
    (void)scope;
    prof_region_end();
}

#ifdef __cplusplus
}
#endif

#endif
