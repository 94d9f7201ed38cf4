/* Threads, states and stacks in words, all as inert text. */
#ifndef PROF_LIVE_DESCRIBE_H
#define PROF_LIVE_DESCRIBE_H

#include "command/names.h"
#include "live/tracker.h"
#include "text/json.h"
#include "text/quantity.h"

#include <stdio.h>

/* "worker-1 (4243)". */
void describe_thread(FILE *out, const struct prof_thread_info *thread);

/* the holder of the mutex. `holder` is that thread if it is known. */
void describe_holder(FILE *out, const struct thread_state *state,
                     const struct prof_thread_info *holder);

/* "request > parse". */
void describe_regions(FILE *out, const struct prof_tags *tags);

/* ", region request > parse, route=/cart", or nothing. */
void describe_tags(FILE *out, const struct prof_tags *tags);

/* Adds the thread, the regions and the labels to an open object. */
void describe_origin_in_json(struct json *json, const struct prof_thread_info *thread,
                             const struct prof_tags *tags);

/* With a ">" in front if it began before the recording. */
struct short_text state_length_text(const struct thread_state *state);

#endif
