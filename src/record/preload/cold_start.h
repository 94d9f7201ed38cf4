/* Puts off a child's recording, since most children of a shell or a build end before their first
 * sample. Loading libunwind and starting the recorder's threads would take longer than they live.
 *
 * A cold process has only a timer and one sleeping thread, the starter. It needs that thread
 * because neither loading a library nor starting a thread is safe in a signal handler. The starter
 * begins the recording as the constructor would have:
 *
 * - at the first tick after its first millisecond. The handler waits for it, and then takes its
 * sample as usual;
 * - when the first flush would be due, so that kill -9 loses no more than otherwise;
 * - before a call that starts a thread, takes the loader's lock, or could put the log or libunwind
 *   out of reach. That call waits for it.
 *
 * A process that exits or executes another program before then writes one chunk by itself, with
 * the time that it took to load and its first millisecond. The rest is left to the samples of its
 * like, as is any work shorter than a tick. sampler/cold_state.h has the states. */
#ifndef PROF_PRELOAD_COLD_START_H
#define PROF_PRELOAD_COLD_START_H

#include "format/format.h"
#include "preload/settings.h"

/* Finds out whether this program can start cold. This takes the loader's lock. */
void cold_start_prepare(const struct settings *given);

/* Returns false if the recording has to begin now. Or else the starter will call `begin`, which is
 * told whether our threads can be started. */
bool cold_start_begin(void (*begin)(bool has_threads));

/* If the process is cold, writes its recording and returns true. */
bool cold_start_end(enum end_reason reason);

#endif
