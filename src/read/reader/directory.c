#include "reader/directory.h"

#include "reader/report.h"
#include "reader/times.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <string.h>

static const char *take_count(const char *text, uint64_t *count)
{
    if (!text || text[0] != '-' || !isdigit((unsigned char)text[1])) {
        return NULL;
    }
    char *rest;
    *count = strtoull(text + 1, &rest, 10);
    return rest;
}

bool segment_parse_name(const char *name, struct segment *segment)
{
    if (strncmp(name, "prof-", strlen("prof-")) != 0) {
        return false;
    }
    const char *rest = time_parse_stamp(name + strlen("prof-"), &segment->start_ns);
    if (!rest || *rest != '-') {
        return false;
    }
    const char *after_end = time_parse_stamp(rest + 1, &segment->end_ns);
    rest = take_count(after_end ? after_end : rest, &segment->key.pid);
    rest = take_count(rest, &segment->key.number);
    if (!after_end) {
        segment->end_ns = INT64_MAX;
        return rest && strcmp(rest, ".open") == 0;
    }
    return rest && (strcmp(rest, ".log") == 0 || strcmp(rest, ".log.gz") == 0 ||
                    strcmp(rest, ".log.zst") == 0);
}

static int compare_segments(const void *left, const void *right)
{
    const struct segment *a = *(void *const *)left;
    const struct segment *b = *(void *const *)right;
    if (a->start_ns != b->start_ns) {
        return a->start_ns < b->start_ns ? -1 : 1;
    }
    if (a->key.number != b->key.number) {
        return a->key.number < b->key.number ? -1 : 1;
    }
    return strcmp(a->path, b->path);
}

static int add_if_segment(const char *directory, const char *name, struct list *segments)
{
    struct segment parsed;
    if (!segment_parse_name(name, &parsed)) {
        return 0;
    }
    size_t path_size = strlen(directory) + strlen(name) + sizeof "/";
    struct segment *segment = malloc(sizeof *segment + path_size);
    if (!segment || !list_push(segments, segment)) {
        free(segment);
        return fail_no_memory();
    }
    *segment = parsed;
    bool has_slash = directory[strlen(directory) - 1] == '/';
    snprintf(segment->path, path_size, "%s%s%s", directory, has_slash ? "" : "/", name);
    return 0;
}

int directory_list(const char *path, struct list *segments)
{
    *segments = (struct list){0};
    DIR *directory = opendir(path);
    if (!directory) {
        return fail_from_errno("open", path);
    }
    int error = 0;
    while (error == 0) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) {
            error = errno ? fail_from_errno("read", path) : 0;
            break;
        }
        error = add_if_segment(path, entry->d_name, segments);
    }
    closedir(directory);
    if (error < 0) {
        directory_free_list(segments);
    }
    list_sort(segments, compare_segments);
    return error;
}

void directory_free_list(struct list *segments)
{
    for (size_t i = 0; i < segments->count; i++) {
        free(segments->items[i]);
    }
    list_clear(segments);
}
