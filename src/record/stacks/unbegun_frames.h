/* A signal that was held back arrives at the first instruction of whatever runs next. That can be
 * a handler of the host's, or the call with which Go preempts a goroutine or makes it panic. None
 * has used any of the time that the sample stands for. */
#ifndef PROF_STACKS_UNBEGUN_FRAMES_H
#define PROF_STACKS_UNBEGUN_FRAMES_H

#include "format/log_event.h"
#include "unwind/walker.h"

/* How many such frames the stack starts with. `raw` has the frames that it was named from. */
uint32_t count_unbegun_frames(struct log_stack stack, const raw_frame *raw);

#endif
