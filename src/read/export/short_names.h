/* Short names that differ wherever the full names do. Those that would be cut to the same text keep
 * the arguments in which they first differ. All zeros is an empty set; its memory is the pool's. */
#ifndef PROF_EXPORT_SHORT_NAMES_H
#define PROF_EXPORT_SHORT_NAMES_H

#include "base/table.h"

struct short_names {
    struct table names;  /* by the hash of the full name */
    struct table groups; /* by the hash of the shortest form */
    struct table branches;
};

void short_names_add(struct short_names *set, const char *name);

/* The name as it is shown beside all that have been added. It lasts until the next addition. */
const char *short_names_get(struct short_names *set, const char *name);

#endif
