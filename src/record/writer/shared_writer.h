/* Threads that each write many outputs, so that a thousand recordings need no thousand threads.
 *
 * An output that stalls must not hold up others, so a writer has one of two kinds of members:
 *
 * - pipes and sockets, which it writes without ever waiting;
 * - the files of one local file system, which can only hang together.
 *
 * Any other destination keeps a thread to itself. A writer has a descriptor table of its own, like
 * all our threads, and copies a new member's descriptor from the host's with pidfd_getfd. Whenever
 * it cannot, or does not answer in time, a new writer is started for that member, and is the one
 * that is asked next. So where the kernel refuses that call, each output has its thread. */
#ifndef PROF_WRITER_SHARED_WRITER_H
#define PROF_WRITER_SHARED_WRITER_H

#include "writer/destination.h"
#include "writer/output.h"

enum writing_state {
    WRITING_IDLE,    /* until the next push */
    WRITING_BLOCKED, /* by the reader, so it is tried again soon */
    WRITING_DONE,
};

enum { RETRY_WRITING_MS = 20 };

struct writer_member {
    struct output *output;
    struct destination *destination;
    /* Writes what it can, on the writer. Once that is done, it sets `*result`. */
    enum writing_state (*write)(struct output *output, int *result);

    /* Guarded by the lock of shared_writer.c. */
    struct shared_writer *writer; /* NULL once it is done */
    struct writer_member *next;
    struct writer_member **link; /* what points to it, if it is in one of the writer's lists */
};

/* Gives the destination to a writer, which has its own copy of the descriptor when this returns.
 * For the host's threads, under the recorder's lock. Returns 0 or a negative errno. */
int shared_writer_join(struct writer_member *member);

/* Has `write` called soon; or next, if a thread of the host's waits for that. */
void shared_writer_wake(struct writer_member *member, bool is_awaited);

void shared_writers_reset_after_fork(void);

#endif
