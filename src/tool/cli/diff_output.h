/* A comparison as text and as JSON. */
#ifndef PROF_CLI_DIFF_OUTPUT_H
#define PROF_CLI_DIFF_OUTPUT_H

#include "export/comparison.h"
#include "text/json.h"
#include "text/quantity.h"

struct diff_options {
    bool shows_all;
    bool has_full_names;
    double limit_percent;
};

/* As a percentage of the total before. */
double diff_percent(const struct comparison *comparison, double ns);

/* Whether it has grown by more than its error and the limit. */
bool diff_exceeds_limit(const struct comparison *comparison, const struct change *change,
                        const struct diff_options *options);

/* The largest error of a function's own time. */
double diff_function_error_ns(const struct comparison *comparison);

/* Without its sign. */
struct short_text diff_amount_text(const struct comparison *comparison, double ns);

void diff_print(FILE *out, const struct comparison *comparison, const struct diff_options *options);

/* Adds members to an open object. */
void diff_write_json(struct json *json, const struct comparison *comparison,
                     const struct diff_options *options);

#endif
