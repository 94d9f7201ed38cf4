#include "export/source_file.h"

#include "base/clock.h"
#include "base/pool.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_SOURCE_SIZE = 256 << 20 };

/* A log can name anything. Reading a device, or a file of /proc, which has no size, may not end. */
static FILE *open_regular_file(const char *path, struct stat *file)
{
    bool is_source = stat(path, file) == 0 && S_ISREG(file->st_mode) && file->st_size > 0 &&
                     file->st_size <= LARGEST_SOURCE_SIZE;
    return is_source ? fopen(path, "re") : NULL;
}

static const char *join(const char *before, const char *path, const char *after)
{
    char *text = pool_alloc(strlen(before) + strlen(path) + strlen(after) + 1, 1);
    stpcpy(stpcpy(stpcpy(text, before), path), after);
    return text;
}

FILE *source_file_open(const char *path, const char *directory, int64_t recorded_ns,
                       const char **problem)
{
    struct stat file;
    FILE *source = NULL;
    *problem = NULL;
    for (const char *end = path; directory && *end && !source; end = strchrnul(end + 1, '/')) {
        char moved[PATH_MAX];
        snprintf(moved, sizeof moved, "%s/%s", directory, end);
        source = open_regular_file(moved, &file);
    }
    if (source) {
        return source;
    }
    source = open_regular_file(path, &file);
    if (!source) {
        *problem = join("cannot read ", path, "; --source-dir can name a directory with a copy");
    } else if (file.st_mtime > recorded_ns / (int64_t)NS_PER_SECOND) {
        *problem = join("", path, " was changed after the recording, so its lines may have moved");
    }
    return source;
}
