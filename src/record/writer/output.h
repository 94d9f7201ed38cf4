/* A bounded queue of chunks on their way out. The recorder fills it under its lock and never waits;
 * whoever writes to the destination empties it. */
#ifndef PROF_WRITER_OUTPUT_H
#define PROF_WRITER_OUTPUT_H

#include "base/ring.h"
#include "base/wakeup.h"
#include "writer/chunk.h"

struct output;

struct output_kind {
    /* Sees to it that what is queued gets written soon. Called under the recorder's lock. */
    void (*push)(struct output *output);
    /* Writes the rest, giving up on a reader at the deadline, and frees the output. Returns 0 or a
     * negative errno. Called without that lock. */
    int (*close)(struct output *output, uint64_t deadline_ns);
};

struct output {
    const struct output_kind *kind;
    size_t size; /* of the struct that begins with this one */
    struct ring queue;
    bool may_be_stuck;     /* the destination has a reader, who may have stopped reading */
    bool is_never_awaited; /* not even by prof_flush */

    /* For the recorder. */
    uint64_t queued_bytes;
    uint64_t byte_limit; /* if not 0, only a last chunk may go past it */
    bool is_at_limit;    /* another has tried */

    /* Written by the writing side. */
    _Atomic uint64_t written_bytes;
    _Atomic int error; /* an errno, while writing fails */
    size_t written_of_chunk;
    uint64_t written_at_ns;

    /* For an output with a thread of its own. */
    struct wakeup work;
    _Atomic uint64_t deadline_ns; /* 0 until it is being closed */
    _Atomic bool is_done;         /* the thread will write no more */
    int result;
};

struct queued_chunk {
    bool is_last; /* of a recording or a segment */
    uint8_t bytes[];
};

/* Sent whenever an output has written its queue, failed or closed. */
extern struct wakeup output_progress;

/* Makes a struct of `size` bytes that begins with an output. `capacity` is a power of two. Returns
 * NULL if there is no memory. */
void *output_create(const struct output_kind *kind, size_t size, size_t capacity);
void output_destroy(struct output *output);

/* Gives the output's own thread the deadline, waits for its result, and destroys the output. */
int output_close_by_thread(struct output *output, uint64_t deadline_ns);

/* What that does before and after it wakes the thread. */
void output_set_deadline(struct output *output, uint64_t deadline_ns);
int output_await_done(struct output *output);

bool output_is_done(struct output *output);

/* These are for that thread. Once there is a deadline, everything has been queued. */
uint64_t output_deadline(struct output *output);
void output_report(struct output *output, int error);
/* Its last word: the output may be freed at once. */
void output_mark_done(struct output *output, int result);

/* Whether the destination has taken nothing for so long that it is stuck, and not merely slow. */
bool output_is_stuck(const struct output *output);

struct chunk_sink output_sink(struct output *output);

/* Writes queued chunks with `write_some`, which is like write but returns a negative errno. It
 * stops at an error, which it returns, or after a chunk that is the last, for which it returns 1.
 */
typedef long output_write_function(void *context, const uint8_t *bytes, size_t size);
int output_write_queue(struct output *output, output_write_function *write_some, void *context);

#endif
