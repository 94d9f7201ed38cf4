/* Records spans, and asks the prof program about them. */
#ifndef TESTS_SPANS_ASKING_H
#define TESTS_SPANS_ASKING_H

#include "base/clock.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <prof/prof.h>
#include <stdio.h>
#include <unistd.h>

static inline int begin_spans(const char *path, uint32_t more_flags)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_SPANS | more_flags;
    int log = create_log(path);
    assert_int_equal(prof_enable(log, &options), 0);
    return log;
}

static inline void end_spans(int log)
{
    assert_int_equal(prof_disable(log), 0);
    close(log);
}

static inline void pass_through(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        PROF_REGION(name);
    }
}

/* Valid until the next command. */
static inline const char *regions_of(const char *arguments)
{
    return run_ok(PROF_PROGRAM " report --regions --json %s", arguments);
}

/* The rest of the JSON, from the first object with this name. */
static inline const char *named(const char *json, const char *name)
{
    char member[128];
    snprintf(member, sizeof member, "\"name\": \"%s\"", name);
    assert_contains(json, member);
    return strstr(json, member);
}

static inline uint64_t figure(const char *json, const char *name, const char *key)
{
    char member[64];
    snprintf(member, sizeof member, "\"%s\": ", key);
    const char *found = strstr(named(json, name), member);
    require(found);
    return strtoull(found + strlen(member), NULL, 10);
}

#endif
