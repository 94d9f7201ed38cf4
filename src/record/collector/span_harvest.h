/* Takes spans from the threads' stores (sampler/span_store.h) to the recordings. Needs the
 * recorder's lock, and is for the collector.
 *
 * Single spans are delivered in every round. Histograms are harvested about once a second, and at
 * every moment where a recording, a segment or a thread's membership begins or ends, so that each
 * span counts on the side where it ended. Each harvest also reports the long spans that are still
 * open, so a log that is cut short knows of them. */
#ifndef PROF_COLLECTOR_SPAN_HARVEST_H
#define PROF_COLLECTOR_SPAN_HARVEST_H

#include "collector/state.h"

/* Begins or ends the session, and sets its threshold, for the recordings that are running now. */
void spans_apply(void);

/* In each round, after the samples. */
void spans_tend(void);

/* Delivers all that the threads have counted. Returns the time that it gave those events. */
uint64_t spans_harvest(void);

/* After a harvest: tells a recording that ends at that time which spans it leaves unfinished. */
void spans_write_unfinished(struct recording *recording, uint64_t now_ns);

void spans_reset_after_fork(void);

#endif
