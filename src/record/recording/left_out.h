/* Notes about the programs that the host starts and that cannot be sampled.
 *
 * A child of vfork finds that out, in memory that it shares with the host but may not lock, as it
 * can be killed at any moment. So a note is left in a free slot, for the collector to write. */
#ifndef PROF_RECORDING_LEFT_OUT_H
#define PROF_RECORDING_LEFT_OUT_H

#include <prof/prof.h>

/* Takes no lock. A note for a recording that has ended, or is the parent's, goes nowhere. */
void left_out_post(const prof_recording *recording, const char *text);

/* With the recorder's lock: writes what has been posted. */
void left_out_write_notes(void);

#endif
