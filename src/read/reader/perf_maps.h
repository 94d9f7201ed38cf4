/* Perf maps that the user gives when reading, for code that had no name while it was recorded. */
#ifndef PROF_READER_PERF_MAPS_H
#define PROF_READER_PERF_MAPS_H

#include "reader/list.h"
#include "reader/store.h"

/* All zeros is none. */
struct perf_maps {
    struct list maps;
};

struct mapped_code {
    uint64_t start;
    uint64_t end;
    const char *name; /* the store's */
};

/* Reads the file at once. Returns 0 or a negative errno. */
int perf_maps_add(struct perf_maps *maps, struct store *store, const char *path);

/* The last line that covers the address, of the last map for this process that has one; or NULL. */
const struct mapped_code *perf_maps_find(const struct perf_maps *maps, uint32_t pid,
                                         uint64_t address);

void perf_maps_clear(struct perf_maps *maps);

#endif
