/* Makes the time add up. Needs the recorder's lock.
 *
 * The balance is the CPU time that the kernel charged to the host outside pauses, less all that
 * signals stood for. What is missing is reported as unsampled, against the thread and with the
 * reason where those can be found. A surplus is carried on, to later recordings too: a short
 * recording has either no sample or one that outweighs it, and only the sum over many is right. */
#ifndef PROF_RECORDER_BOOKS_H
#define PROF_RECORDER_BOOKS_H

#include "recorder/recording.h"

/* Call it from time to time, and with `is_boundary` just before a recording begins or ends. */
void books_settle(bool is_boundary);

/* Reports what one thread has spent with no samples, before it leaves a recording. */
void books_settle_thread(struct thread *thread);

/* Of unsampled time that a handler reports, the part that has not been reported already. */
uint64_t books_unreported_part(struct thread *thread, uint64_t unsampled_us);

/* Whether more CPU time is missing than the known threads are likely to account for. */
bool books_are_short(void);

/* Adds to one recording what the calling thread spent before it began: in the host, and in the
 * library. */
void books_report_start_up(struct recording *recording, uint64_t host_ns, uint64_t own_ns);

void books_reset(void);

#endif
