/* Asks a real log where its time went. Stacks are matched as "root;...;leaf" by shell patterns. */
#ifndef TESTS_SUPPORT_MEASURED_H
#define TESTS_SUPPORT_MEASURED_H

#include <prof/reader.h>

#ifdef PROF_IS_SANITIZED
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

struct measured {
    struct prof_reader_summary summary;
    struct prof_totals totals;
    double seconds; /* sampled, lost and unsampled */
    const char *notes;
    prof_reader *reader;
};

/* These load the log that the calls below ask, until the next one. `paths` is separated by spaces.
 */
const struct measured *measure(const char *paths);
const struct measured *measure_only(const char *paths, enum prof_filter filter, const char *value);

double seconds_in(const char *pattern);

void assert_has_stack(const char *pattern);
void assert_has_no_stack(const char *pattern);

#endif
