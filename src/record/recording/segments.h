/* Ends one segment of a recording in a directory and begins the next, and says in the log what is
 * missing. collector/rotation.c decides when. Needs the recorder's lock. */
#ifndef PROF_RECORDING_SEGMENTS_H
#define PROF_RECORDING_SEGMENTS_H

#include "recording/recording.h"
#include "writer/directory_output.h"

void segments_begin(struct segments *segments, const struct prof_directory_options *options);

/* Returns false if it has to wait for the output. */
bool segments_switch(struct recording *recording, bool is_discarded);

/* A switch that no consumer has requested, which may therefore discard the segment. */
void segments_switch_unasked(struct recording *recording);

/* Switches by size. */
void segments_after_event(struct recording *recording);

/* Notes any data that the output has had to drop. */
struct directory_status segments_take_status(struct recording *recording);

/* For a recording that has been suspended until `to_ns`. */
void segments_note_gap(struct recording *recording, uint64_t to_ns);

/* States what is missing and has not been stated yet. */
void segments_before_end(struct recording *recording);

#endif
