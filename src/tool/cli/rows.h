/* Shows a view of a profile as rows, in text or in JSON. */
#ifndef PROF_CLI_ROWS_H
#define PROF_CLI_ROWS_H

#include "text/json.h"
#include "text/metric.h"

#include <prof/reader.h>

enum row_layout { ROWS_FLAT, ROWS_LINES, ROWS_TREE, ROWS_CALLERS };

struct row_options {
    enum row_layout layout;
    size_t limit;     /* on their number */
    double min_share; /* of the total, in percent */
    bool has_full_names;
    enum metric metric;
};

void rows_print(FILE *out, const struct prof_node *root, const struct row_options *options);

/* Adds them to an open array. */
void rows_write_json(struct json *json, const struct prof_node *root,
                     const struct row_options *options);

/* An amount and its share, and for an estimate its error. */
void rows_print_amount(FILE *out, enum metric metric, uint64_t amount, uint64_t whole,
                       double variance);
void rows_print_heading(FILE *out, enum metric metric, const char *name);

/* The two columns of an annotated line. A time of 0 is left blank. */
void rows_print_times(FILE *out, enum metric metric, uint64_t self_ns, uint64_t total_ns,
                      uint64_t whole_ns);

#endif
