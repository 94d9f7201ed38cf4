/* The addresses of the sampled blocks that are live. It takes no lock, since any thread may free
 * any block, from a signal handler too.
 *
 * An address has one bucket in each level, and takes the first empty entry in those. Each level is
 * twice as large as the one before, so only as much memory is touched as the live blocks need.
 *
 *     empty --add--> live --begin_free--> freeing --end_free--> freed --release--> empty
 *                      ^---------------------'  (a realloc has failed)
 *
 * A freed entry is itself the news of its free: it holds the time, and waits in a list until the
 * collector releases it. So a free needs no room anywhere, and cannot be lost.
 *
 * Unlike our other memory the table is inherited by a forked child, which may free a marked block
 * before any handler of ours has run. It is never unmapped. */
#ifndef PROF_SAMPLER_HEAP_TABLE_H
#define PROF_SAMPLER_HEAP_TABLE_H

#include "sampler/heap_front.h"

/* An arena's first block has the address of the malloc block that it lies in. */
enum heap_source { HEAP_FROM_MALLOC, HEAP_FROM_HOST, HEAP_SOURCE_COUNT };

enum {
    HEAP_FIRST_LEVEL_ENTRIES = 4096,
    HEAP_LEVELS = 8,
    /* Entries are numbered from 1, and 0 is none. */
    HEAP_ENTRY_LIMIT = 1 + HEAP_FIRST_LEVEL_ENTRIES * ((1 << HEAP_LEVELS) - 1),
};

/* For the recorder, under its lock. `front_marks` may be NULL. Returns false if there is no memory.
 */
bool heap_table_open(heap_mark *front_marks);
void heap_table_reset_after_fork(void);

/* These are safe in a signal handler. The first returns 0 if there is no room. */
uint32_t heap_table_add(enum heap_source source, const void *block);
bool heap_table_may_hold(enum heap_source source, const void *block);
uint32_t heap_table_begin_free(enum heap_source source, const void *block);
void heap_table_end_free(enum heap_source source, uint32_t entry, const void *block, bool is_freed);

/* The rest is for the collector. No entry that has ever been used has this number or more. */
uint32_t heap_table_used_limit(void);

/* Takes the list of freed entries, and returns its first. */
uint32_t heap_table_take_freed(void);

/* Empties one of those, and returns the next. */
uint32_t heap_table_release(uint32_t entry, uint64_t *freed_ns);

/* Empties a live entry. One that is being freed is left to that. */
void heap_table_forget(uint32_t entry);

#endif
