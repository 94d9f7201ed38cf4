/* Loads here are relaxed because the thread reads its own stores. Each release store pairs with a
 * load in context_snapshot. */
#include "sampler/context.h"

#include "base/failure.h"
#include "sampler/span_timing.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t own_context_key;
static bool has_key;

static _Thread_local struct prof_context *own_context;
static _Thread_local bool is_allocating;               /* the host's malloc may use regions too */
static _Thread_local uint64_t regions_without_context; /* begun while there was no memory */

static struct prof_context *get_current(void)
{
    return atomic_load_explicit(&current_context, memory_order_relaxed);
}

static void set_current(struct prof_context *context)
{
    atomic_store_explicit(&current_context, context, memory_order_release);
    /* The handler must have stopped using the one before when the caller frees it. */
    atomic_signal_fence(memory_order_seq_cst);
}

static void free_own_context(void *context)
{
    set_current(NULL);
    own_context = NULL;
    is_allocating = true;
    spans_abandon(context);
    free(context);
    is_allocating = false;
}

static void create_key(void)
{
    has_key = pthread_key_create(&own_context_key, free_own_context) == 0;
}

static struct prof_context *new_context(void)
{
    int saved_errno = errno;
    struct prof_context *context = calloc(1, sizeof *context);
    errno = saved_errno;
    return context;
}

__attribute__((noinline)) static struct prof_context *create_own_context(void)
{
    if (is_allocating || regions_without_context) {
        return NULL;
    }
    is_allocating = true;
    pthread_once(&key_once, create_key);
    own_context = has_key ? new_context() : NULL;
    if (own_context && pthread_setspecific(own_context_key, own_context) != 0) {
        free(own_context);
        own_context = NULL;
    }
    is_allocating = false;
    set_current(own_context);
    return own_context;
}

static struct prof_context *get_or_create_current(void)
{
    struct prof_context *context = get_current();
    return context ? context : create_own_context();
}

size_t name_length(const char *text)
{
    size_t length = strnlen(text, PROF_MAX_NAME + 1);
    if (length > PROF_MAX_NAME) {
        length = PROF_MAX_NAME;
        for (int i = 0; i < 3 && ((uint8_t)text[length] & 0xc0) == 0x80; i++) {
            length--;
        }
    }
    return length;
}

/* Writes a length byte and the text. Returns the size. */
__attribute__((always_inline)) static inline size_t put_counted_text(uint8_t *out, const char *text)
{
    size_t length = name_length(text);
    out[0] = (uint8_t)length;
    memcpy(out + 1, text, length);
    return 1 + length;
}

void context_region_begin(const char *name)
{
    struct prof_context *context = get_or_create_current();
    if (!context) {
        regions_without_context++;
        return;
    }
    uint32_t count = atomic_load_explicit(&context->region_count, memory_order_relaxed);
    if (count == PROF_MAX_REGION_DEPTH) {
        context->regions_past_limit++;
        return;
    }
    size_t start = context->region_ends[count];
    size_t size = put_counted_text(context->region_text + start, name ? name : "(null)");
    context->region_ends[count + 1] = (uint16_t)(start + size);
    uint64_t session = span_session();
    if (session) {
        span_begin(context, count, session);
    }
    atomic_store_explicit(&context->region_count, count + 1, memory_order_release);
}

void context_region_end(void)
{
    struct prof_context *context = get_current();
    if (!context) {
        regions_without_context -= regions_without_context > 0;
        return;
    }
    uint32_t count = atomic_load_explicit(&context->region_count, memory_order_relaxed);
    if (context->regions_past_limit) {
        context->regions_past_limit--;
    } else if (count) {
        atomic_store_explicit(&context->region_count, count - 1, memory_order_release);
        atomic_signal_fence(memory_order_seq_cst); /* before the next region overwrites its text */
        uint64_t session = span_session();
        if (session) {
            span_end(context, count - 1, session);
        }
    }
}

/* The label that has this key, or else one that is not set, or else NULL. */
static struct label *find_label(struct prof_context *context, const char *key, size_t key_length)
{
    uint32_t limit = atomic_load_explicit(&context->label_limit, memory_order_relaxed);
    struct label *unset = NULL;
    for (uint32_t i = 0; i < limit; i++) {
        struct label *label = &context->labels[i];
        if (!atomic_load_explicit(&label->shown, memory_order_relaxed)) {
            unset = unset ? unset : label;
        } else if (label->key[0] == key_length && memcmp(label->key + 1, key, key_length) == 0) {
            return label;
        }
    }
    if (unset || limit == PROF_MAX_LABELS) {
        return unset;
    }
    atomic_store_explicit(&context->label_limit, limit + 1, memory_order_release);
    return &context->labels[limit];
}

int context_label_set(const char *key, const char *value)
{
    size_t key_length = key ? strnlen(key, PROF_MAX_LABEL_KEY + 1) : 0;
    if (key_length == 0) {
        return failure(EINVAL, "a label needs a key; it was NULL or empty");
    }
    if (key_length > PROF_MAX_LABEL_KEY) {
        return failure(ENAMETOOLONG, "a label's key has at most %d bytes; use a shorter one",
                       PROF_MAX_LABEL_KEY);
    }
    struct prof_context *context = value ? get_or_create_current() : get_current();
    struct label *label = context ? find_label(context, key, key_length) : NULL;
    if (!label && !value) {
        return 0;
    }
    if (!context) {
        return failure(ENOMEM, "there is no memory for this thread's labels");
    }
    if (!label) {
        return failure(ENOSPC, "a thread has at most %d labels; clear one by setting it to NULL",
                       PROF_MAX_LABELS);
    }

    uint8_t shown = atomic_load_explicit(&label->shown, memory_order_relaxed);
    uint8_t next = 0;
    if (value) {
        if (!shown) {
            put_counted_text(label->key, key);
        }
        next = shown == 1 ? 2 : 1;
        put_counted_text(label->values[next - 1], value);
    }
    context->labels_hashed_for = 0;
    atomic_store_explicit(&label->shown, next, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst); /* before the next change overwrites the old value */
    return 0;
}

int context_copy(prof_context **out)
{
    if (!out) {
        return failure(EINVAL, "prof_context_copy needs a place for its result; it was NULL");
    }
    struct prof_context *copy = new_context();
    if (!copy) {
        return failure(ENOMEM, "there is no memory for a context");
    }
    if (get_current()) {
        memcpy(copy, get_current(), sizeof *copy);
        spans_inherit(copy);
    }
    *out = copy;
    return 0;
}

prof_context *context_switch(prof_context *context)
{
    struct prof_context *before = get_current();
    set_current(context ? context : own_context);
    return before == own_context ? NULL : before;
}

void context_free(prof_context *context)
{
    if (context && context == get_current()) {
        set_current(own_context);
    }
    if (context) {
        spans_abandon(context);
    }
    int saved_errno = errno;
    free(context);
    errno = saved_errno;
}
