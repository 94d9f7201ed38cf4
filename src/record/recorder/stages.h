/* Takes a recording through its stages. Everything here needs the recorder's lock. */
#ifndef PROF_RECORDER_STAGES_H
#define PROF_RECORDER_STAGES_H

#include "recorder/recording.h"

/* Gives a new recording its header and output. */
void recording_attach(struct recording *recording, const char *name, struct output *output);

/* Each of these does nothing for a recording that is past the stage. */

/* Its time begins. */
void recording_begin(struct recording *recording);

/* Its time ends. */
void recording_mark_end(struct recording *recording, enum end_reason reason);

/* Queues its last chunk. The rings should have been drained since its time ended. */
void recording_write_end(struct recording *recording);

/* Waits for its output, letting go of the lock meanwhile. Returns 0 or a negative errno. */
int recording_close(struct recording *recording);

/* When a recording last ended or lost a thread. */
uint64_t stages_last_end_ns(void);
void stages_note_end(void);

#endif
