/* Which threads are sampled, and how fast. Everything here needs the recorder's lock.
 *
 * A thread runs at the highest rate among the recordings that cover it. Timers linger after their
 * recording, since restarting them for every short one would cost time and bias the samples. */
#ifndef PROF_COLLECTOR_SAMPLING_RATES_H
#define PROF_COLLECTOR_SAMPLING_RATES_H

#include "collector/state.h"

/* Tells handlers how deep to walk. Call it whenever a recording begins or ends. */
void rates_publish_depth(void);

/* The rate for threads that are found or start from now on; 0 if they are not wanted. */
uint32_t rate_for_new_threads(void);

/* Whether the timers that run now are all that this recording needs. */
bool rates_are_ready_for(const struct recording *recording);

/* These are for the collector. */

/* Sets every timer as the active recordings need it. `ends_lingering` also stops the others. */
void rates_apply(bool ends_lingering);

/* Gives a thread that has shown itself busy a perf event, if its rate calls for one. */
void rates_speed_up(struct thread *thread);

/* Stops all timers if the host has taken the signal for itself, and restarts them after a reset. */
void rates_check_handler(void);

/* A job. */
void rates_move_to_reserved_signal(void *unused);

/* Gives up timers and perf events if the user's limit on pending signals is near. */
void rates_review_quota(void);

/* These are for any thread. */

/* Installs the handler for a new recording while timers may be running. Returns 0 or a failure().
 */
int rates_take_signal(void);

void rates_note_missed_threads(struct recording *recording, bool is_last);

/* Tells a recording that has just begun what is lacking. */
void rates_note_shortcomings(struct recording *recording);

#endif
