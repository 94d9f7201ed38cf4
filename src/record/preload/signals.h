/* Keeps the sampling signal flowing whatever the host does with signals, and out of its sight. */
#ifndef PROF_PRELOAD_SIGNALS_H
#define PROF_PRELOAD_SIGNALS_H

#include <stdbool.h>

/* Unblocks the signal in the calling thread, noting if the host had it blocked. */
void signals_take_over(void);

/* Whether the host believes that the calling thread blocks the signal. A new thread inherits that.
 */
bool signals_seem_blocked(void);
void signals_inherit(bool seem_blocked);

#endif
