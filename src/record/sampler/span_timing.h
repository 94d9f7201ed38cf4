/* Times the passes through regions, on the host's threads, while a recording wants spans.
 *
 * A span's start and id live in its context, so it may end on another thread than it began on, and
 * samples name the spans that they fall in. When it ends it is counted in the store of the thread
 * that ends it. It is also kept singly if it was long or was sampled. Long ones have a budget for
 * each doubling of their length, so that a flood of them cannot crowd out the rare slowest.
 *
 * A copy of a context shares the open spans of the original, which alone counts them. Paused time
 * is no part of a span's length. A span that began before the session has an unknown length, so it
 * is kept singly and not counted. */
#ifndef PROF_SAMPLER_SPAN_TIMING_H
#define PROF_SAMPLER_SPAN_TIMING_H

#include "sampler/context.h"

/* For the context that is current, whose region at `depth` has its name but is not published. */
void span_begin(struct prof_context *context, uint32_t depth, uint64_t session);

/* Likewise, once it is published no longer. */
void span_end(struct prof_context *context, uint32_t depth, uint64_t session);

void spans_inherit(struct prof_context *copy);

/* Before a context is freed. The spans that are open in it stay unfinished. */
void spans_abandon(struct prof_context *context);

/* A span that is open, as of `now_ns`. */
struct log_span span_so_far(const struct open_span *open, uint64_t now_ns);

#endif
