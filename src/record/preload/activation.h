/* The recording that the environment asks for. Each process image has its own. */
#ifndef PROF_PRELOAD_ACTIVATION_H
#define PROF_PRELOAD_ACTIVATION_H

#include "format/format.h"

#include <stdbool.h>

/* Whether an interposed call should do more than pass on: recording was asked for, and the call is
 * the host's own. */
bool activation_applies(void);

/* Begins the first recording of a program or a forked child. It leaves errno alone. */
void activation_begin(void);

/* Opens the log for good, under the number in PROF_OUTPUT_FD, as its name may soon be out of reach.
 */
void activation_keep_log_open(void);

/* Ends the recording before something that it would not survive. Returns whether there was one. */
bool activation_suspend(enum end_reason reason);

/* Begins a new one, after that something has failed or passed. It leaves errno alone. */
void activation_resume(void);

/* Notes in the recording that a program is left out. This is safe in a child of vfork. */
void activation_note_left_out(const char *text);

#endif
