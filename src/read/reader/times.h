/* Times as people type them. */
#ifndef PROF_READER_TIMES_H
#define PROF_READER_TIMES_H

#include <stdbool.h>
#include <stdint.h>

enum time_base { TIME_ABSOLUTE, TIME_INTO_LOG, TIME_OF_DAY };

struct time_point {
    enum time_base base;
    int64_t ns; /* since 1970, the start of the log, or midnight */
    bool has_zone;
    int zone_seconds; /* east of UTC; for a time of day */
};

/* Returns 0 or -EINVAL. */
int time_parse(const char *text, struct time_point *point);

/* `day_ns` is some time on the day that a time of day refers to. */
int64_t time_resolve(const struct time_point *point, int64_t log_start_ns, int64_t day_ns);

#endif
