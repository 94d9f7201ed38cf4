/* The views of passes through regions. Each needs a reader with PROF_READ_SPANS, and returns an
 * exit status. */
#ifndef PROF_CLI_PASSES_H
#define PROF_CLI_PASSES_H

#include "command/command.h"

#include <stdio.h>

struct pass_options {
    const char *group_by; /* or NULL */
    size_t limit;
    bool is_json;
    bool has_full_names;
};

/* prof report --regions. */
int regions_report(FILE *out, const struct invocation *invocation, prof_reader *reader,
                   const struct pass_options *options);

/* prof report --slowest. It applies --region and --slower-than itself, and the reader must not, as
 * a mutex's holder is mostly outside them. */
int slowest_report(FILE *out, const struct invocation *invocation, prof_reader *reader,
                   const struct pass_options *options);

#endif
