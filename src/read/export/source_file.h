/* Finds the source files that a log or its debug information names. */
#ifndef PROF_EXPORT_SOURCE_FILE_H
#define PROF_EXPORT_SOURCE_FILE_H

#include <stdint.h>
#include <stdio.h>

/*
 * Tries ever shorter ends of `path` under `directory`, which may be NULL, and then `path` itself.
 * Returns NULL if there is no such file. `problem` becomes NULL, or a sentence in the pool: that
 * there is none, or that it is newer than `recorded_ns`.
 */
FILE *source_file_open(const char *path, const char *directory, int64_t recorded_ns,
                       const char **problem);

#endif
