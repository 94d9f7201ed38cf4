/* Finds the host's threads, which never have to register. Needs the recorder's lock. */
#ifndef PROF_RECORDER_DISCOVERY_H
#define PROF_RECORDER_DISCOVERY_H

#include "recorder/recording.h"

/* Whether threads may have started or ended since the last scan. This is cheap. */
bool discovery_is_due(void);

/* Makes it due, since CPU time is going missing. */
void discovery_suspect(void);

/* For the collector: adds new threads and ends those that are gone. Returns whether any were new.
 * With `were_wanted`, their CPU time so far is missing from a recording. */
bool discovery_scan(bool were_wanted);

/* For the collector: whether every thread of the host's has ended. */
bool discovery_is_host_gone(void);

void discovery_note_shortcomings(struct recording *recording);
void discovery_reset(void);

#endif
