/* Waits for an event, in place of a fixed time that a busy machine would not keep to. */
#ifndef TESTS_SUPPORT_EVENTUALLY_H
#define TESTS_SUPPORT_EVENTUALLY_H

#include "support/test.h"

#include <time.h>
#include <unistd.h>

/* How long a test waits for something that should come at once. */
enum { PATIENCE_SECONDS = 60 };

static inline double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Waits for the condition, and fails the test if it does not come. */
#define eventually(condition)                                                                      \
    for (double deadline_ = now_seconds() + PATIENCE_SECONDS; !(condition); usleep(10000)) {       \
        if (now_seconds() > deadline_) {                                                           \
            fail_msg("it never came true: %s", #condition);                                        \
        }                                                                                          \
    }

#endif
