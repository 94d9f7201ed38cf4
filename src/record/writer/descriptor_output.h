/* An output to a descriptor of the host's, written by a thread of its own with a private copy.
 *
 * For a file that thread is started by the first push. A recording that ends sooner is written by
 * the thread that closes it, which makes short recordings cheap. Once there are many outputs,
 * further ones share their threads. */
#ifndef PROF_WRITER_DESCRIPTOR_OUTPUT_H
#define PROF_WRITER_DESCRIPTOR_OUTPUT_H

#include "writer/destination.h"
#include "writer/output.h"

/* The value for `shares_writer`. It can hang with a file system, so call it with no lock. */
bool descriptor_output_should_share(const struct destination *borrowed);

/* With `starts_now`, the host may close its descriptor as soon as this returns. Returns 0 or a
 * failure(). */
int descriptor_output_open(const struct destination *borrowed, bool starts_now,
                           struct output **out);

void descriptor_outputs_reset_after_fork(void);

#endif
