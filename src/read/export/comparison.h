/* Two runs side by side: functions matched by name, and each change with its sampling error. */
#ifndef PROF_EXPORT_COMPARISON_H
#define PROF_EXPORT_COMPARISON_H

#include "export/source.h"
#include "export/stack_tree.h"

#include <stdio.h>

enum run { RUN_BEFORE, RUN_AFTER, RUN_COUNT };

struct change {
    uint64_t ns[RUN_COUNT];
    double variance; /* of the difference, in ns squared */
};

struct function_change {
    const struct prof_function *function; /* the first with this name */
    struct change own;
    struct change total; /* callees included */
};

struct comparison {
    struct stack_tree tree;
    struct change *nodes; /* own time */
    size_t node_capacity;
    struct function_change *functions; /* one for each of the tree's places */
    size_t function_capacity;
    struct change whole;
    double sigmas; /* the standard errors that a change must exceed to be significant */
};

/* Returns 0 or a reader's error. The readers must outlast it. */
int comparison_load(struct comparison *comparison, struct export_source sources[RUN_COUNT]);

/* After minus before. */
double change_ns(const struct change *change);

/* The largest change that sampling alone can explain. */
double change_error_ns(const struct comparison *comparison, const struct change *change);

bool change_is_significant(const struct comparison *comparison, const struct change *change);

/* A differential flame graph. */
void comparison_write_html(FILE *out, const struct comparison *comparison,
                           const struct export_source sources[RUN_COUNT],
                           const char *const names[RUN_COUNT]);

#endif
