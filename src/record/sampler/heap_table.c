#include "sampler/heap_table.h"

#include "base/clock.h"
#include "base/hash.h"

#include <string.h>
#include <sys/mman.h>

enum { BUCKET_ENTRIES = 8, SOURCE_SHIFT = 62 };

/* A key is 0, or a source and an address, or this and the time of the free. */
#define KEY_IS_FREED (UINT64_C(1) << 63)
#define KEY_ADDRESS ((UINT64_C(1) << 56) - 1) /* without the tag that aarch64 allows */

struct heap_table {
    heap_mark host_marks[HEAP_MARK_COUNT];
    _Atomic uint64_t keys[HEAP_ENTRY_LIMIT]; /* by entry - 1, so that a bucket is one cache line */
    uint32_t next_freed[HEAP_ENTRY_LIMIT];
    _Atomic uint32_t first_freed;
    _Atomic uint32_t levels_used;
};

static _Atomic(struct heap_table *) opened;
static heap_mark *malloc_marks;

static struct heap_table *the_table(void)
{
    return atomic_load_explicit(&opened, memory_order_acquire); /* pairs with heap_table_open */
}

bool heap_table_open(heap_mark *front_marks)
{
    if (the_table()) {
        return true;
    }
    void *pages = mmap(NULL, sizeof(struct heap_table), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        return false;
    }
    madvise(pages, sizeof(struct heap_table), MADV_NOHUGEPAGE);
    malloc_marks = front_marks;
    atomic_store_explicit(&opened, pages, memory_order_release); /* pairs with the_table */
    return true;
}

static uint32_t entries_before(uint32_t level)
{
    return HEAP_FIRST_LEVEL_ENTRIES * ((1U << level) - 1);
}

uint32_t heap_table_used_limit(void)
{
    return the_table() ? 1 + entries_before(atomic_load(&the_table()->levels_used)) : 1;
}

static uint64_t key_of(enum heap_source source, const void *block)
{
    return (uint64_t)source << SOURCE_SHIFT | ((uintptr_t)block & KEY_ADDRESS);
}

static heap_mark *mark_of(uint64_t key)
{
    bool is_from_host = key >> SOURCE_SHIFT == HEAP_FROM_HOST;
    return heap_mark_of(is_from_host ? the_table()->host_marks : malloc_marks,
                        (const void *)(uintptr_t)(key & KEY_ADDRESS));
}

/* A mark that has reached its highest value has lost count, and stays there. */
static void change_mark(uint64_t key, int step)
{
    heap_mark *mark = mark_of(key);
    uint8_t count = atomic_load_explicit(mark, memory_order_relaxed); /* see heap_is_marked */
    while (count != UINT8_MAX &&
           !atomic_compare_exchange_weak_explicit(mark, &count, (uint8_t)(count + step),
                                                  memory_order_relaxed, memory_order_relaxed)) {
    }
}

/* The marks that this leaves only send a few frees the long way. To clear them would copy their
 * pages at every fork. */
void heap_table_reset_after_fork(void)
{
    struct heap_table *table = the_table();
    if (table && madvise(table, sizeof *table, MADV_DONTNEED) != 0) {
        memset(table, 0, sizeof *table); /* the host has locked its memory */
    }
}

/* The first entry for `key`, in the first so many levels, that holds `wanted`; or 0. */
static uint32_t find(struct heap_table *table, uint64_t key, uint64_t wanted, uint32_t levels)
{
    uint64_t hash = hash_number(key);
    for (uint32_t level = 0; level < levels; level++, hash = hash >> 9 | hash << 55) {
        uint32_t bucket =
            (uint32_t)hash & (((uint32_t)HEAP_FIRST_LEVEL_ENTRIES << level) - BUCKET_ENTRIES);
        uint32_t first = entries_before(level) + bucket;
        for (uint32_t i = first; i < first + BUCKET_ENTRIES; i++) {
            /* Relaxed: the caller goes on to exchange it. */
            if (atomic_load_explicit(&table->keys[i], memory_order_relaxed) == wanted) {
                return i + 1;
            }
        }
    }
    return 0;
}

static bool exchange_key(struct heap_table *table, uint32_t entry, uint64_t from, uint64_t to)
{
    return atomic_compare_exchange_strong(&table->keys[entry - 1], &from, to);
}

uint32_t heap_table_add(enum heap_source source, const void *block)
{
    /* If the address is there already, its free has gone round us. It has happened by now. */
    uint32_t entry = heap_table_may_hold(source, block) ? heap_table_begin_free(source, block) : 0;
    if (entry) {
        heap_table_end_free(source, entry, block, true);
    }
    struct heap_table *table = the_table();
    uint64_t key = key_of(source, block);
    do {
        entry = find(table, key, 0, HEAP_LEVELS);
    } while (entry && !exchange_key(table, entry, 0, key));
    if (entry) {
        uint32_t levels = atomic_load(&table->levels_used);
        while (entry > entries_before(levels)) {
            levels += atomic_compare_exchange_strong(&table->levels_used, &levels, levels + 1);
        }
        change_mark(key, 1);
    }
    return entry;
}

bool heap_table_may_hold(enum heap_source source, const void *block)
{
    struct heap_table *table = the_table();
    return table &&
           heap_is_marked(source == HEAP_FROM_HOST ? table->host_marks : malloc_marks, block);
}

uint32_t heap_table_begin_free(enum heap_source source, const void *block)
{
    struct heap_table *table = the_table();
    uint64_t key = key_of(source, block);
    uint32_t entry = table && block ? find(table, key, key, atomic_load(&table->levels_used)) : 0;
    return entry && exchange_key(table, entry, key, KEY_IS_FREED | clock_now()) ? entry : 0;
}

void heap_table_end_free(enum heap_source source, uint32_t entry, const void *block, bool is_freed)
{
    struct heap_table *table = the_table();
    uint64_t key = key_of(source, block);
    if (!is_freed) {
        atomic_store(&table->keys[entry - 1], key);
        return;
    }
    change_mark(key, -1);
    uint32_t first = atomic_load(&table->first_freed);
    do {
        table->next_freed[entry] = first;
    } while (!atomic_compare_exchange_weak(&table->first_freed, &first, entry));
}

uint32_t heap_table_take_freed(void)
{
    return the_table() ? atomic_exchange(&the_table()->first_freed, 0) : 0;
}

uint32_t heap_table_release(uint32_t entry, uint64_t *freed_ns)
{
    struct heap_table *table = the_table();
    uint32_t next = table->next_freed[entry];
    *freed_ns = atomic_exchange(&table->keys[entry - 1], 0) & ~KEY_IS_FREED;
    return next;
}

void heap_table_forget(uint32_t entry)
{
    struct heap_table *table = the_table();
    uint64_t key = atomic_load(&table->keys[entry - 1]);
    if (key && !(key & KEY_IS_FREED) && exchange_key(table, entry, key, 0)) {
        change_mark(key, -1);
    }
}
