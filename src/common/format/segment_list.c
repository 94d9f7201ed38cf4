#include "format/segment_list.h"

#include "base/clock.h"
#include "base/compare.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool parse_stamp(const char *stamp, int64_t *ns)
{
    struct tm fields = {0};
    const char *fraction = strptime(stamp, "%Y%m%dT%H%M%S.", &fields);
    return fraction &&
           !__builtin_mul_overflow(1000 * timegm(&fields) + strtol(fraction, NULL, 10), NS_PER_MS,
                                   ns) &&
           *ns >= 0;
}

bool segment_of_path(const char *path, struct segment *segment)
{
    char name[SEGMENT_NAME_SIZE];
    snprintf(name, sizeof name, "%s", basename(path));
    char *suffix = strstr(name, ".log.");
    if (suffix && (strcmp(suffix, ".log.gz") == 0 || strcmp(suffix, ".log.zst") == 0)) {
        suffix[strlen(".log")] = '\0';
    }
    *segment = (struct segment){.end_ns = INT64_MAX};
    return segment_name_parse(name, &segment->name) &&
           parse_stamp(segment->name.start, &segment->start_ns) &&
           (!segment->name.end[0] || parse_stamp(segment->name.end, &segment->end_ns));
}

bool segment_is_same(const struct segment *left, const struct segment *right)
{
    return left->start_ns == right->start_ns && left->name.pid == right->name.pid &&
           left->name.number == right->name.number;
}

bool segment_has_writer(const struct segment *segment)
{
    int fd = open(segment->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        return errno == EACCES;
    }
    bool is_claimed = segment_claimed_size(fd) > 0;
    close(fd);
    return is_claimed;
}

static int compare_segments(const void *left, const void *right)
{
    const struct segment *a = left;
    const struct segment *b = right;
    return then_by(COMPARE(a->start_ns, b->start_ns),
                   then_by(COMPARE(a->name.number, b->name.number), strcmp(a->path, b->path)));
}

/* Returns 0 or an errno. */
static int add_if_segment(struct segment_list *list, const char *directory, const char *name)
{
    struct segment segment;
    if (!segment_of_path(name, &segment)) {
        return 0;
    }
    struct segment *items = realloc(list->items, (list->count + 1) * sizeof segment);
    list->items = items ? items : list->items;
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    if (!items || asprintf(&segment.path, "%s%s%s", directory, slash, name) < 0) {
        return ENOMEM;
    }
    items[list->count++] = segment;
    return 0;
}

/* Returns 0 or an errno. */
static int add_directory(struct segment_list *list, const char *path)
{
    DIR *directory = opendir(path);
    if (!directory) {
        return errno;
    }
    int error;
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(directory);
        error = entry ? add_if_segment(list, path, entry->d_name) : errno;
    } while (entry && !error);
    closedir(directory);
    return error;
}

bool segment_list_load(struct segment_list *list, const char *directory)
{
    *list = (struct segment_list){0};
    int error = add_directory(list, directory);
    if (error) {
        segment_list_clear(list);
    } else if (list->items) {
        qsort(list->items, list->count, sizeof *list->items, compare_segments);
    }
    errno = error;
    return !error;
}

void segment_list_clear(struct segment_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].path);
    }
    free(list->items);
    *list = (struct segment_list){0};
}
