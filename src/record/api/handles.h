/* Finds the recording that a caller means, and explains its results. Needs the recorder's lock. */
#ifndef PROF_API_HANDLES_H
#define PROF_API_HANDLES_H

#include "recording/recording.h"

/* These return NULL after a failure(). */
struct recording *find_by_handle(const prof_recording *handle);
struct recording *find_by_descriptor(int fd);

/* Turns the result of its output into a failure(). */
int explain_output_result(const struct recording *recording, int result);

#endif
