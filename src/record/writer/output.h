/* A bounded queue of chunks on their way out. The recorder fills it under its lock and never waits;
 * whoever writes to the destination empties it. */
#ifndef PROF_WRITER_OUTPUT_H
#define PROF_WRITER_OUTPUT_H

#include "base/bell.h"
#include "base/ring.h"
#include "writer/chunk.h"

/* A destination that has taken nothing for this long is stuck, and not merely slow. */
#define STUCK_AFTER_NS NS_PER_SECOND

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
    _Atomic bool is_done; /* its own thread will write no more */
};

struct queued_chunk {
    bool is_last; /* of a recording or a segment */
    uint8_t bytes[];
};

/* Rung whenever an output has written its queue, failed or closed. */
extern struct bell output_progress;

/* `capacity` is a power of two. Returns false if there is no memory. */
bool output_init(struct output *output, const struct output_kind *kind, size_t capacity);
void output_release(struct output *output);

/* The last word of an output's own thread. The output may be freed at once. */
void output_mark_done(struct output *output);
bool output_is_done(struct output *output);
void output_await_done(struct output *output);

struct chunk_sink output_sink(struct output *output);

/* Writes queued chunks with `write_some`, which is like write but returns a negative errno. It
 * stops at an error, which it returns, or after a chunk that is the last, for which it returns 1.
 */
typedef long output_write_function(void *context, const uint8_t *bytes, size_t size);
int output_write_queue(struct output *output, output_write_function *write_some, void *context);

#endif
