/* The code that another process has mapped, as the walker and the naming need it.
 *
 * They know one process at a time, through the code map. Selecting a space puts its modules there.
 * A module is shared by all the processes that map its file, and moves to each one's address in
 * turn, so a build's thousand compilers are read and learned once. */
#ifndef PROF_OUTSIDE_ADDRESS_SPACE_H
#define PROF_OUTSIDE_ADDRESS_SPACE_H

#include "outside/mapped_image.h"
#include "runtimes/hotspot.h"
#include "unwind/walker.h"

/* All zeros is an empty one. It must not move once it has been selected. */
struct address_space {
    struct placement *placements; /* in order of address */
    size_t count;
    size_t capacity;
    struct perf_map *perf_map;
    struct hotspot hotspot;
    pid_t tid; /* the thread that it was last selected by */
};

/* Loads libunwind. Returns 0 or a failure(). */
int address_spaces_open(void);

/* Every space must have been cleared. */
void address_spaces_close(void);

/* Replaces whatever code was there. `relative` is as for mapped_image_open. */
void address_space_map(struct address_space *space, pid_t tid, pid_t relative,
                       const struct mapping *mapping);

/* Maps all the code that /proc lists. */
void address_space_read(struct address_space *space, pid_t tid);

/* Into an empty space, as fork does. */
void address_space_copy(struct address_space *space, const struct address_space *parent);

void address_space_clear(struct address_space *space);

/* For a sample of this thread. It lasts until any space is changed. */
void address_space_select(struct address_space *space, pid_t tid);

#endif
