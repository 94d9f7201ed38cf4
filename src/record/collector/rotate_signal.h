/* The signal by which a consumer requests a switch. Like the sampling signal's, its handler stays
 * once it is installed: the default action of a late request would kill the host. */
#ifndef PROF_COLLECTOR_ROTATE_SIGNAL_H
#define PROF_COLLECTOR_ROTATE_SIGNAL_H

#include <stdint.h>

/* Needs the recorder's lock. Returns 0 or a failure(). */
int rotate_signal_install(int number);

/* For the collector: counts a request that waits because the host blocks the signal. 0 is fine. */
void rotate_signal_take_blocked(int number);

/* How often it has come. 0 is fine, and never comes. */
uint32_t rotate_signal_count(int number);

#endif
