/* Tells which module an address belongs to. Safe in a signal handler.
 *
 * Modules that were loaded at start-up are permanent, and are found by address alone. A module from
 * dlopen is transient: another may have its address a moment later. So a walk identifies each
 * transient module while the thread is inside it, by a hash of its first bytes (its headers and
 * build id), and keeps that sighting with the sample. */
#ifndef PROF_UNWIND_CODE_MAP_H
#define PROF_UNWIND_CODE_MAP_H

#include "unwind/rules.h"

struct link_map;
struct loader_answer;

enum {
    MAX_TRANSIENT_MODULES = 1024,
    MAX_SIGHTINGS = 24,
    FINGERPRINTED_SIZE = 1024,
    SIGHTING_PATHS_SIZE = 4096,
};

struct code_range {
    uintptr_t start;
    uintptr_t end;
    uint16_t transient_id;   /* from 1; 0 for a permanent module */
    struct rule_table rules; /* by offset from `start` */
};

struct code_map {
    /* Fixed while any timer runs. */
    struct code_range **permanent; /* in order of address */
    size_t permanent_count;
    const struct link_map *last_permanent;
    int (*find_object)(void *address, struct loader_answer *answer); /* NULL before glibc 2.35 */

    /* Written by the collector, by id. A key of 0 marks an id that is not in use. */
    _Atomic uint32_t transient_id_limit;
    _Atomic uint64_t transient_keys[MAX_TRANSIENT_MODULES];
    struct code_range *transient[MAX_TRANSIENT_MODULES];
};

extern struct code_map code_map;

struct sighting {
    uintptr_t start;
    uintptr_t end;
    uint64_t fingerprint;
    const struct code_range *range; /* NULL: the collector does not know the module yet */
    const char *path;               /* given when it does not */
};

/* The modules as one walk saw them. */
struct code_view {
    bool is_live; /* the thread is still there, so there may be new sightings */
    uint32_t count;
    uint32_t paths_size;
    struct sighting sightings[MAX_SIGHTINGS];
    uint8_t first_bytes[FINGERPRINTED_SIZE];
    char paths[SIGHTING_PATHS_SIZE];
};

static inline void code_view_begin(struct code_view *view)
{
    view->is_live = true;
    view->count = 0;
    view->paths_size = 0;
}

uint64_t fingerprint_of(const uint8_t *first_bytes);
uint64_t transient_key(uintptr_t start, uint64_t fingerprint);

const struct code_range *code_map_find_permanent(uintptr_t address);

/* Returns the sighting that holds the address, or NULL. */
struct sighting *code_view_find_sighting(struct code_view *view, uintptr_t address);

/* NULL if the address is in no module that the collector knows. */
const struct code_range *code_view_find(struct code_view *view, uintptr_t address);

/* Sights every transient module that a stack may return into, for a walk that ends later. */
void code_view_sight_all(struct code_view *view, const uintptr_t *words, size_t count);

#endif
