/* The public calls that begin and end recordings. <prof/prof.h> has their contracts. */
#ifndef PROF_API_CONTROL_H
#define PROF_API_CONTROL_H

#include "recording/recording.h"

int control_enable(int fd, const struct prof_options *options);
int control_disable(int fd);
int control_start(int fd, const struct prof_options *options, prof_recording **out);
int control_stop(prof_recording *handle);
int control_listen(const char *path, const struct prof_options *options, prof_recording **out);

/* Like prof_start, but the caller may close the descriptor at once. */
int control_start_detached(int fd, const struct prof_options *options, prof_recording **out);

/* Like prof_start, with another kind of output. The opener returns 0 or a failure(). */
typedef int output_opener(struct recording *recording, const void *argument, struct output **out);
int control_start_with(output_opener *open_output, const void *argument,
                       const struct prof_options *options, prof_recording **out);

/* Like prof_stop, but it needs hardly any stack, as in a host's signal handler. */
int control_stop_because(prof_recording *handle, enum end_reason reason);

#endif
