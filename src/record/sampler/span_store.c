#include "sampler/span_store.h"

#include "sampler/slot.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ID_BITS_PER_STORE = 44,
    MOST_PLACES_TRIED = 32,
};

struct span_stores span_stores;
_Thread_local struct span_store *own_span_store;

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t store_key;
static bool has_key;

/* A session in which the thread is not to try again. The host's malloc may use regions too. */
static _Thread_local uint64_t tried_session;

static void disown(struct span_store *store)
{
    /* Pairs with take_over, and with the collector, which then has the store's last word. */
    atomic_store_explicit(&store->is_owned, false, memory_order_release);
}

static void on_thread_end(void *store)
{
    own_span_store = NULL;
    tried_session = 0;
    disown(store);
}

static void create_key(void)
{
    has_key = pthread_key_create(&store_key, on_thread_end) == 0;
}

static bool is_harvested(struct span_store *store, uint64_t session)
{
    /* Pairs with the collector's store of 0, after which it reads no more. */
    return atomic_load_explicit(&store->session, memory_order_acquire) < session;
}

static bool take_over(struct span_store *store, uint64_t session)
{
    /* The exchange pairs with disown. Another thread may come and go between the two checks. */
    if (atomic_load_explicit(&store->is_owned, memory_order_relaxed) ||
        !is_harvested(store, session) ||
        atomic_exchange_explicit(&store->is_owned, true, memory_order_acquire)) {
        return false;
    }
    if (!is_harvested(store, session)) {
        disown(store);
        return false;
    }
    return true;
}

/* Not from memory_alloc, which takes a lock, and whose pages a forked child lacks. */
static struct span_store *map_store(void)
{
    struct span_store *store = mmap(NULL, sizeof *store, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (store == MAP_FAILED) {
        return NULL;
    }
    madvise(store, sizeof *store, MADV_NOHUGEPAGE);
    /* Relaxed: it only hands out places, which stay NULL until they are filled. */
    uint32_t index = atomic_load_explicit(&span_stores.count, memory_order_relaxed);
    while (index < MAX_SPAN_STORES &&
           !atomic_compare_exchange_weak_explicit(&span_stores.count, &index, index + 1,
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
    if (index == MAX_SPAN_STORES) {
        munmap(store, sizeof *store);
        return NULL;
    }
    atomic_init(&store->is_owned, true);
    store->last_id = (uint64_t)index << ID_BITS_PER_STORE;
    /* Pairs with every load of a place. */
    atomic_store_explicit(&span_stores.all[index], store, memory_order_release);
    return store;
}

static struct span_store *find_or_map(uint64_t session)
{
    uint32_t count = atomic_load_explicit(&span_stores.count, memory_order_relaxed);
    bool has_unharvested = false;
    for (uint32_t i = 0; i < count; i++) {
        /* Pairs with map_store. */
        struct span_store *store = atomic_load_explicit(&span_stores.all[i], memory_order_acquire);
        if (store && take_over(store, session)) {
            return store;
        }
        has_unharvested |= store && !atomic_load_explicit(&store->is_owned, memory_order_relaxed);
    }
    if (has_unharvested) { /* or brief threads would each map one until the next round */
        wakeup_send(&sampler.collector_wakeup);
    }
    return map_store();
}

static struct span_store *acquire(uint64_t session)
{
    pthread_once(&key_once, create_key);
    struct span_store *store = has_key ? find_or_map(session) : NULL;
    if (store && pthread_setspecific(store_key, store) != 0) {
        disown(store);
        return NULL;
    }
    return store;
}

static void begin_session(struct span_store *store, uint64_t session)
{
    /* Pages that were never touched stay so. */
    if (store->series_count) {
        memset(store->series_slots, 0, sizeof store->series_slots);
    }
    if (store->label_count) {
        memset(store->label_slots, 0, sizeof store->label_slots);
    }
    atomic_store_explicit(&store->newest_series, NULL, memory_order_relaxed);
    store->other_series = NULL;
    store->series_count = store->label_count = 0;
    store->arena_used = 0;
    store->budget_renewed_ns = store->harvested_ns = 0;
    store->first_id = ++store->last_id;
    store->thread = (struct log_thread){.tid = (uint32_t)syscall(SYS_gettid)};
    prctl(PR_GET_NAME, store->thread.name);
    ring_init(&store->ring, store->ring_buffer, sizeof store->ring_buffer);
    /* Pairs with the collector's load, and publishes all of the above. */
    atomic_store_explicit(&store->session, session, memory_order_release);
}

struct span_store *span_store_open(uint64_t session)
{
    if (tried_session == session) {
        return NULL;
    }
    tried_session = session;
    int saved_errno = errno;
    struct span_store *store = own_span_store ? own_span_store : acquire(session);
    if (store) {
        begin_session(store, session);
    }
    own_span_store = store;
    errno = saved_errno;
    return store;
}

void span_store_watch(struct span_store *store, struct prof_context *context)
{
    /* Relaxed: only this thread fills places, and the collector checks whatever it reads. */
    uint32_t limit = atomic_load_explicit(&store->watched_limit, memory_order_relaxed);
    uint32_t place = limit;
    for (uint32_t tried = 0; tried < limit && tried < MOST_PLACES_TRIED && place == limit;
         tried++) {
        store->watched_cursor = (store->watched_cursor + 1) % limit;
        if (!atomic_load_explicit(&store->watched[store->watched_cursor], memory_order_relaxed)) {
            place = store->watched_cursor;
        }
    }
    if (place < MAX_WATCHED_CONTEXTS) {
        context->watched_at = &store->watched[place];
        atomic_store_explicit(context->watched_at, context, memory_order_relaxed);
        atomic_store_explicit(&store->watched_limit, limit + (place == limit),
                              memory_order_relaxed);
    }
}
