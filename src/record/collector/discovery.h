/* Finds the host's threads, which never have to register. Needs the recorder's lock. */
#ifndef PROF_COLLECTOR_DISCOVERY_H
#define PROF_COLLECTOR_DISCOVERY_H

#include "collector/state.h"

/* Between checks. The second is for a host whose threads have long stayed the same. */
#define USUAL_CHECK_NS (45 * NS_PER_MS)
#define CALM_CHECK_NS (2 * USUAL_CHECK_NS)

/* The calling thread, added and given its timer if need be; or NULL. */
struct thread *discovery_add_caller(void);

/* The thread stays valid until the collector has drained its ring. */
void discovery_end_thread(struct thread *thread);

/* For the collector, in each round: scans if that is due, and sets when to check again. The count
 * of threads stays the same when one replaces another, but then time goes missing. */
void discovery_check(bool is_time_missing);

/* Keeps the checks from becoming rarer than usual, for a while. */
void discovery_stay_alert(void);

/* Has it check more often for a moment, as threads often follow the start of a recording. Returns
 * whether that is a change. */
bool discovery_expect_threads(void);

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

#endif
