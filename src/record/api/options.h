/* Checks a caller's options and fills in the defaults. */
#ifndef PROF_API_OPTIONS_H
#define PROF_API_OPTIONS_H

#include <prof/prof.h>
#include <stddef.h>

enum {
    DEFAULT_HZ = 250,
    DEFAULT_DEPTH = 512,
};

/* Each struct's size in the release that first had it, which is the least that a caller may give.
 * These never change, however the structs grow. */
enum {
    FIRST_OPTIONS_SIZE = 48,
    FIRST_DIRECTORY_OPTIONS_SIZE = 56,
    FIRST_STATS_SIZE = 64,
    FIRST_JIT_CODE_SIZE = 64,
};

/* Copies a struct that starts with its size and may come from an older or a newer header. Fields
 * that the caller's lacks are zero. Returns 0 or a failure(). */
int copy_sized_struct(void *out, size_t size, const void *given, size_t first_size,
                      const char *initializer);

/* `given` may be NULL. Returns 0 or a failure(). */
int options_resolve(struct prof_options *options, const struct prof_options *given);

#endif
