#include "format/segment_list.h"

#include "base/clock.h"
#include "base/compare.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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
    int fd = open(segment->path,
                  O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (segment->user ? O_NOFOLLOW : 0));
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

/* A directory that is being listed. The functions that add to the list return 0 or an errno. */
struct listing {
    struct segment_list *list;
    const char *path;
    uid_t user;
    int fd;
};

static char *path_of_entry(const struct listing *listing, const char *name)
{
    const char *slash = listing->path[strlen(listing->path) - 1] == '/' ? "" : "/";
    char *path;
    return asprintf(&path, "%s%s%s", listing->path, slash, name) < 0 ? NULL : path;
}

static int add_if_segment(const struct listing *listing, const char *name)
{
    struct segment segment;
    struct stat status;
    if (!segment_of_path(name, &segment) ||
        (listing->user && fstatat(listing->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         !S_ISREG(status.st_mode))) {
        return 0;
    }
    struct segment_list *list = listing->list;
    struct segment *items = realloc(list->items, (list->count + 1) * sizeof segment);
    list->items = items ? items : list->items;
    if (!items || !(segment.path = path_of_entry(listing, name))) {
        return ENOMEM;
    }
    segment.user = listing->user;
    items[list->count++] = segment;
    return 0;
}

static int add_each(struct listing listing, int (*add)(const struct listing *, const char *name))
{
    listing.fd = open(listing.path, O_DIRECTORY | O_CLOEXEC | (listing.user ? O_NOFOLLOW : 0));
    DIR *directory = listing.fd < 0 ? NULL : fdopendir(listing.fd);
    if (!directory) {
        return errno;
    }
    int error;
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(directory);
        error = entry ? add(&listing, entry->d_name) : errno;
    } while (entry && !error);
    closedir(directory);
    return error;
}

static int add_segment_or_user(const struct listing *listing, const char *name)
{
    uid_t user = user_directory_parse(name);
    if (!user) {
        return add_if_segment(listing, name);
    }
    char *path = path_of_entry(listing, name);
    int error =
        path ? add_each((struct listing){listing->list, path, user, -1}, add_if_segment) : ENOMEM;
    free(path);
    return error == ENOENT || error == ENOTDIR ? 0 : error;
}

bool segment_list_load(struct segment_list *list, const char *directory)
{
    *list = (struct segment_list){0};
    int error = add_each((struct listing){list, directory, 0, -1}, add_segment_or_user);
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
