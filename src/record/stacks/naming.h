/* Turns the addresses of a walk into named frames. For the collector alone. */
#ifndef PROF_STACKS_NAMING_H
#define PROF_STACKS_NAMING_H

#include "format/log_event.h"
#include "unwind/walker.h"

/* Fills `frames`, and returns how many there are. It stops early at a return address that follows
 * no call, since wrong unwind data must have led there. */
uint32_t name_frames(const raw_frame *raw, uint32_t depth, struct log_frame *frames);

/* Must be called before modules are freed. */
void naming_forget(void);
void naming_reset_after_fork(void);

#endif
