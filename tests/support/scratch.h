/* A directory for a test program's files, and whole-file reads and writes. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include <stddef.h>

/* A cmocka group's set-up and tear-down: work in a new empty directory, and remove it. */
int scratch_enter(void **state);
int scratch_leave(void **state);

/* The whole content with a zero byte after it; the caller frees it. `size` may be NULL. */
char *read_descriptor(int fd, size_t *size);
char *read_file(const char *path, size_t *size);

void write_file(const char *path, const void *data, size_t size);

#endif
