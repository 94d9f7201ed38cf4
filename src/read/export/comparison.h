/*
 * Runs from before and after a change, side by side. Functions are matched by name, and each change
 * in the mean time of a run has an error: the most that chance can explain.
 *
 * With several runs, the error comes from their spread, by Student's t-test, and so covers the
 * machine's noise as well as sampling. With one run a side there is no spread, and the error is a
 * bound on what sampling can do to a function. The kernel measures the total, so there only the
 * noise is in doubt, and it is assumed.
 *
 * If nothing has changed, the chance that any change at all exceeds its error is under 5%. The more
 * functions are compared, the larger each one's error must therefore be.
 */
#ifndef PROF_EXPORT_COMPARISON_H
#define PROF_EXPORT_COMPARISON_H

#include "export/source.h"
#include "export/stack_tree.h"

#include <stdio.h>

enum side { BEFORE, AFTER, SIDE_COUNT };

struct run {
    enum side side;
    const char *name;
    struct export_source source;
    bool has_time;       /* set by loading */
    uint64_t pass_count; /* in a comparison of passes */
};

/* The time in one place. */
struct change {
    double ns[SIDE_COUNT]; /* the mean of the runs */
    double run_squares;    /* the sum of each run's time squared */
    double sampling;       /* the variance of the difference, if samples fell at random */
    double run_ns;         /* in the run that is being added */
};

struct function_change {
    const struct prof_function *function; /* the first with this name */
    struct change own;
    struct change total; /* callees included */
    bool has_callees;
};

/* Set the first three fields, with a run for each side at least, and zero the rest. */
struct comparison {
    struct run *runs;
    size_t run_count;
    bool is_total_sampled; /* as that of a region or label is */

    bool is_per_pass;
    size_t side_counts[SIDE_COUNT];
    struct stack_tree tree;
    struct table blocks;  /* the live ones of all runs */
    struct change *nodes; /* own time */
    size_t node_capacity;
    struct function_change *functions; /* one for each of the tree's places */
    size_t function_capacity;
    struct change whole;
    /* The standard errors that a change must exceed to be significant. */
    double sigmas;
    double whole_sigmas;
};

/* Returns 0 or a reader's error. The readers must outlast it. */
int comparison_load(struct comparison *comparison);

/* The same for the slow passes through a region against its others, as means of one pass. The run
 * BEFORE reads all of the region, and the run AFTER its slow passes. `count` is asked for a run's
 * passes once it has been read. */
typedef uint64_t pass_counter(struct run *run, const void *argument);
int comparison_load_passes(struct comparison *comparison, pass_counter *count,
                           const void *argument);

static inline bool comparison_has_spread(const struct comparison *comparison)
{
    return comparison->run_count > SIDE_COUNT;
}

static inline enum metric comparison_metric(const struct comparison *comparison)
{
    return comparison->runs[0].source.metric;
}

/* After minus before. */
double change_ns(const struct change *change);
double change_variance(const struct comparison *comparison, const struct change *change);
double change_error_ns(const struct comparison *comparison, const struct change *change);
bool change_is_significant(const struct comparison *comparison, const struct change *change);

/* A differential flame graph. */
void comparison_write_html(FILE *out, const struct comparison *comparison);

#endif
