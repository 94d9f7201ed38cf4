/* Finds the file that execvp would run. This is safe in a child of vfork. Relative paths start at
 * `directory`, which may be AT_FDCWD. */
#ifndef PROF_PRELOAD_PROGRAM_SEARCH_H
#define PROF_PRELOAD_PROGRAM_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* Whether it is a file that the caller may execute. If not, errno says why. */
bool program_can_run(int directory, const char *path, struct stat *status);

/* The room that program_search needs for `name`: at most PATH_MAX. */
size_t program_search_size(const char *name);

/* A name with a slash in it stands for itself. On failure errno says why. */
bool program_search(int directory, const char *name, char *path, size_t size);

#endif
