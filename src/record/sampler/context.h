/* Regions and labels. A context is changed only by the thread that it is current on, and is read by
 * that thread's signal handler, which may interrupt any change. So each change is prepared where
 * the handler does not look, and then published by a single store. */
#ifndef PROF_SAMPLER_CONTEXT_H
#define PROF_SAMPLER_CONTEXT_H

#include "format/log_event.h"

#include <prof/prof.h>
#include <stdatomic.h>

enum {
    CONTEXT_NAME_SIZE = 1 + PROF_MAX_NAME, /* with the length byte in front */
    CONTEXT_KEY_SIZE = 1 + PROF_MAX_LABEL_KEY,
    CONTEXT_MAX_TEXT = PROF_MAX_REGION_DEPTH * (CONTEXT_NAME_SIZE + sizeof(uint64_t)) +
                       PROF_MAX_LABELS * (CONTEXT_KEY_SIZE + CONTEXT_NAME_SIZE),
};

struct label {
    _Atomic uint8_t shown; /* 0: not set; else 1 + the index of the value in force */
    uint8_t key[CONTEXT_KEY_SIZE];
    uint8_t values[2][CONTEXT_NAME_SIZE];
};

/* What span_timing.c knows of a region. It holds only while `session` is the current one. */
struct open_span {
    uint64_t session;
    uint64_t id; /* 0: it began before the session */
    uint64_t start_ns;
    uint64_t path_hash;
    uint64_t process_paused_us; /* readings of the pauses' clocks at the start */
    uint64_t thread_paused_us;
    uint32_t tid;
    bool is_inherited;
    _Atomic bool is_sampled; /* set by the handler */
    uint64_t padding;        /* to 64 bytes, so that an index is a shift */
};

struct prof_context {
    _Atomic uint32_t region_count;
    _Atomic uint32_t label_limit; /* no label from here on has ever been set */
    uint64_t regions_past_limit;
    uint16_t region_ends[PROF_MAX_REGION_DEPTH + 1]; /* of the first n regions in the text */
    uint8_t region_text[PROF_MAX_REGION_DEPTH * CONTEXT_NAME_SIZE];
    struct label labels[PROF_MAX_LABELS];

    /* For spans. */
    uint64_t labels_hash;
    uint64_t labels_hashed_for; /* the first_id of a span store; 0 once a label has changed */
    _Atomic(struct prof_context *) *watched_at;
    struct open_span spans[PROF_MAX_REGION_DEPTH];
};

/* Written by the recorder. span_store.h explains sessions. */
struct span_settings {
    _Atomic uint64_t session; /* 0: no recording wants spans */
    _Atomic uint64_t threshold_ns;
};

extern __attribute__((visibility("hidden"))) struct span_settings span_settings;

static inline uint64_t span_session(void)
{
    /* Pairs with spans_apply: the collector has done with the stores of earlier sessions. */
    return atomic_load_explicit(&span_settings.session, memory_order_acquire);
}

/* NULL until the thread first uses a region or label. */
extern _Thread_local _Atomic(struct prof_context *) current_context;

/* Writes up to CONTEXT_MAX_TEXT bytes to `text`. `context` may be NULL. Safe in a signal handler.
 */
struct log_context context_snapshot(const struct prof_context *context, uint8_t *text);

/* The same for the outermost regions alone, and without the ids of their spans. */
struct log_context context_text(const struct prof_context *context, uint32_t region_count,
                                uint8_t *text);

/* For the handler: has the spans that are open in it kept singly. `context` may be NULL. */
void context_mark_sampled(struct prof_context *context);

/* How much of a name is kept: at most PROF_MAX_NAME bytes, ending between characters. */
size_t name_length(const char *text);

void context_region_begin(const char *name);
void context_region_end(void);
int context_label_set(const char *key, const char *value);

int context_copy(prof_context **out);
prof_context *context_switch(prof_context *context);
void context_free(prof_context *context);

#endif
