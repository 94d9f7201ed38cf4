/* Checks a caller's options and fills in the defaults. */
#ifndef PROF_RECORDER_OPTIONS_H
#define PROF_RECORDER_OPTIONS_H

#include <prof/prof.h>
#include <stddef.h>

/* Copies a struct that starts with its size and may come from an older or a newer header. Fields
 * that the caller's lacks are zero. Returns 0 or a failure(). */
int copy_sized_struct(void *out, size_t size, const void *given, size_t first_size,
                      const char *initializer);

/* `given` may be NULL. Returns 0 or a failure(). */
int options_resolve(struct prof_options *options, const struct prof_options *given);

#endif
