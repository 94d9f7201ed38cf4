/* The heading of a view: how much time there is, and how far it can be trusted. */
#ifndef PROF_CLI_SUMMARY_H
#define PROF_CLI_SUMMARY_H

#include "text/json.h"
#include "text/metric.h"

#include <prof/reader.h>

/* `profile` was loaded from `reader`. */
void summary_print(FILE *out, const prof_reader *reader, const prof_profile *profile,
                   enum metric metric);

/* These add members to an open object. */
void summary_write_json(struct json *json, const prof_reader *reader, const prof_profile *profile,
                        enum metric metric);
void totals_write_json(struct json *json, const struct prof_totals *totals, enum metric metric);
void metric_write_json(struct json *json, enum metric metric);

/* Starts a line of the heading. */
void summary_print_label(FILE *out, const char *label);

#endif
