/* Records a test's own work at 1 kHz, and loads it for support/measured.h. */
#ifndef TESTS_RUNTIMES_RECORDING_H
#define TESTS_RUNTIMES_RECORDING_H

#include "support/measured.h"
#include "support/test.h"
#include "support/work.h"

#include <prof/prof.h>
#include <unistd.h>

/* Keeps a function as it is written, under its plain name. */
#ifdef __clang__
#define AS_WRITTEN __attribute__((noinline))
#else
#define AS_WRITTEN __attribute__((noipa))
#endif

static inline int begin_recording(struct prof_options options)
{
    options.size = sizeof options;
    options.hz = 1000;
    work_steps(1); /* so that calibrating is not recorded */
    int log = create_log("test.log");
    assert_int_equal(prof_enable(log, &options), 0);
    return log;
}

static inline const struct measured *end_recording(int log)
{
    assert_int_equal(prof_disable(log), 0);
    close(log);
    return measure("test.log");
}

/* Requires that there are samples in `leaf`, and that all of them have this stack. */
static inline void assert_only_stack(const char *leaf, const char *whole)
{
    assert_has_stack(whole);
    if (seconds_in(leaf) > seconds_in(whole) + 1e-9) {
        assert_has_no_stack(leaf);
    }
}

#endif
