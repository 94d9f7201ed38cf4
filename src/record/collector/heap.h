/* Brings sampled allocations and their frees to the recordings that have PROF_HEAP.
 *
 * Each block has a number, by which the log names its free, and by which a reader knows it in every
 * recording that holds it. The collector remembers the live ones, because each epoch must stand
 * alone: it opens with a *census*, which states them all again and then says that there are no
 * others. So a segment or a late viewer has the whole heap, and a free that a full output has
 * dropped is no leak, since a new epoch follows. A census goes only as fast as its output.
 *
 * Everything here is called with the recorder's lock, and all but the first for the collector. */
#ifndef PROF_COLLECTOR_HEAP_H
#define PROF_COLLECTOR_HEAP_H

#include "collector/state.h"
#include "sampler/heap_front.h"

/* Before a recording with these options is made. Returns false if there is no memory. */
bool heap_prepare(const struct prof_options *options, const struct heap_front *front);

/* For any recording that has just begun. */
void heap_begin(struct recording *recording);

/* Records resident and live memory: if they have changed, and else once a second. */
void heap_note_memory(bool even_if_unchanged);

/* Delivers what has happened, and lets go of the lock meanwhile. */
void heap_drain(void);

/* Goes on with each census that is due. With no recording left, forgets all blocks. */
void heap_tend(void);

/* Returns once no capture is under way that may have seen a module which is hidden by now. */
void heap_await_captures(void);

#endif
