#include "support/scratch.h"

#include "support/test.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char directory[PATH_MAX];

int scratch_enter(void **state)
{
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(directory, sizeof directory, "%s/prof-test-XXXXXX", parent ? parent : "/tmp");
    return mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

int scratch_leave(void **state)
{
    (void)state;
    if (chdir("/") != 0) {
        return -1;
    }
    return nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *read_descriptor(int fd, size_t *size)
{
    /* To the end, since a file in /proc claims to be empty. */
    char *content;
    size_t length = 0;
    FILE *copy = open_memstream(&content, &length);
    require(copy);
    char block[65536];
    ssize_t count;
    for (off_t at = 0; (count = pread(fd, block, sizeof block, at)) > 0; at += count) {
        fwrite(block, 1, (size_t)count, copy);
    }
    require(fclose(copy) == 0 && count == 0);
    if (size) {
        *size = length;
    }
    return content;
}

char *read_file(const char *path, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail_msg("cannot open %s", path);
    }
    char *content = read_descriptor(fd, size);
    close(fd);
    return content;
}

void write_file(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    require(fd >= 0);
    require(write(fd, data, size) == (ssize_t)size);
    close(fd);
}
