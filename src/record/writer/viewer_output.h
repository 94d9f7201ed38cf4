/* An output to a viewer's connection. It has no thread of its own: the one that accepted the
 * connection pumps it and closes it, and never waits for the viewer. Nothing is ever read from it.
 */
#ifndef PROF_WRITER_VIEWER_OUTPUT_H
#define PROF_WRITER_VIEWER_OUTPUT_H

#include "writer/destination.h"
#include "writer/output.h"

struct viewer_output {
    struct output output;
    struct destination destination;
    uint64_t caught_up_ns; /* when the viewer had last read all that was sent */
};

/* The output takes over the connection. Returns NULL if there is no memory. */
struct viewer_output *viewer_output_open(struct own_fd connection);

/* Sends what the connection takes now. Returns false if it is broken, or has had the end. */
bool viewer_output_pump(struct viewer_output *viewer);

#endif
