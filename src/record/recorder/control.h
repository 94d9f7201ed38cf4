/* The public calls that begin and end recordings. <prof/prof.h> has their contracts. */
#ifndef PROF_RECORDER_CONTROL_H
#define PROF_RECORDER_CONTROL_H

#include "recorder/recording.h"

int control_enable(int fd, const struct prof_options *options);
int control_disable(int fd);
int control_start(int fd, const struct prof_options *options, prof_recording **out);
int control_stop(prof_recording *handle);

/* Like prof_start, but the caller may close the descriptor at once. */
int control_start_detached(int fd, const struct prof_options *options, prof_recording **out);

/* Like prof_start, with another kind of output. The opener returns 0 or a failure(). */
typedef int output_opener(struct recording *recording, const void *argument, struct output **out);
int control_start_with(output_opener *open_output, const void *argument,
                       const struct prof_options *options, prof_recording **out);

/* Like prof_stop, but it needs hardly any stack, as in a host's signal handler. */
int control_stop_because(prof_recording *handle, enum end_reason reason);

/* With the recorder's lock. These return NULL after a failure(). */
struct recording *find_by_handle(const prof_recording *handle);
struct recording *find_by_descriptor(int fd);

/* With the recorder's lock, for a thread of the library's own that records to an output of its own.
 * If the first returns NULL, the output is still the caller's. */
struct recording *control_begin_own(const struct prof_options *options, struct output *output);
void control_end_own(struct recording *recording, enum end_reason reason);

/* Turns the result of its output into a failure(). */
int explain_output_result(const struct recording *recording, int result);

#endif
