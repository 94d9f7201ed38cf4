/* Reads a log to its end, and keeps what came of it as text. */
#ifndef TESTS_SUPPORT_LOG_READING_H
#define TESTS_SUPPORT_LOG_READING_H

#include "support/log_builder.h"

#include <prof/reader.h>

/* Valid until the next reading. */
struct reading {
    int error;
    const char *stacks;   /* sorted lines of "root;leaf MICROSECONDS" */
    const char *warnings; /* one on each line */
    struct prof_reader_summary summary;
    struct prof_totals totals;
};

prof_reader *open_test_log(const struct test_log *log, unsigned flags);

/* Closes the reader. */
const struct reading *read_to_end(prof_reader *reader);

const struct reading *read_test_log(const struct test_log *log, unsigned flags);

/* "root;leaf". Valid until the next call. */
const char *stack_text(const struct prof_stack *stack);

#endif
