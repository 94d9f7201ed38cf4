#include "reader/perf_maps.h"

#include "format/format.h"
#include "format/perf_map_line.h"
#include "reader/report.h"

#include <stdio.h>
#include <string.h>

struct line {
    struct mapped_code code;
    size_t number;
    uint64_t reach; /* the highest end among this one and those that start before it */
};

struct given_map {
    uint32_t pid;      /* 0: it is for every process */
    struct list lines; /* by their starts */
};

static uint32_t pid_in_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (strncmp(name, "perf-", strlen("perf-")) != 0) {
        return 0;
    }
    char *rest;
    unsigned long pid = strtoul(name + strlen("perf-"), &rest, 10);
    return strcmp(rest, ".map") == 0 ? (uint32_t)pid : 0;
}

/* Returns false only if memory runs out. */
static bool add_line(struct given_map *map, struct store *store, const char *text)
{
    struct perf_map_line parsed;
    if (!perf_map_line_parse(text, &parsed)) {
        return true;
    }
    size_t length = parsed.name_length < FORMAT_MAX_STRING ? parsed.name_length : FORMAT_MAX_STRING;
    const char *name = store_bytes(store, parsed.name, length);
    struct line *line = name ? arena_alloc(&store->arena, sizeof *line) : NULL;
    if (!line) {
        return false;
    }
    *line = (struct line){.code = {parsed.start, parsed.start + parsed.size, name},
                          .number = map->lines.count};
    return list_push(&map->lines, line);
}

static int read_lines(struct given_map *map, struct store *store, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        return fail_from_errno("read the perf map", path);
    }
    char *text = NULL;
    size_t capacity = 0;
    int error = 0;
    while (!error && getline(&text, &capacity, file) >= 0) {
        error = add_line(map, store, text) ? 0 : fail_no_memory();
    }
    if (!error && !feof(file)) {
        error = fail_from_errno("read the perf map", path);
    }
    free(text);
    fclose(file);
    return error;
}

static int compare_starts(const void *first, const void *second)
{
    uint64_t one = (*(const struct line *const *)first)->code.start;
    uint64_t other = (*(const struct line *const *)second)->code.start;
    return (one > other) - (one < other);
}

static void index_lines(struct list *lines)
{
    list_sort(lines, compare_starts);
    uint64_t reach = 0;
    for (size_t i = 0; i < lines->count; i++) {
        struct line *line = lines->items[i];
        reach = line->code.end > reach ? line->code.end : reach;
        line->reach = reach;
    }
}

int perf_maps_add(struct perf_maps *maps, struct store *store, const char *path)
{
    struct given_map *map = arena_alloc(&store->arena, sizeof *map);
    if (!map) {
        return fail_no_memory();
    }
    *map = (struct given_map){.pid = pid_in_name(path)};
    int error = read_lines(map, store, path);
    if (!error && map->lines.count == 0) {
        error = fail_because(EINVAL, "%s is no perf map: no line is 'START SIZE name'", path);
    }
    if (!error && !list_push(&maps->maps, map)) {
        error = fail_no_memory();
    }
    if (error) {
        list_clear(&map->lines);
        return error;
    }
    index_lines(&map->lines);
    return 0;
}

static const struct line *find_line(const struct list *lines, uint64_t address)
{
    size_t low = 0;
    size_t high = lines->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct line *line = lines->items[middle];
        if (line->code.start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const struct line *found = NULL;
    for (const struct line *line; low > 0 && (line = lines->items[--low])->reach > address;) {
        if (address < line->code.end && (!found || line->number > found->number)) {
            found = line;
        }
    }
    return found;
}

const struct mapped_code *perf_maps_find(const struct perf_maps *maps, uint32_t pid,
                                         uint64_t address)
{
    for (size_t i = maps->maps.count; i-- > 0;) {
        const struct given_map *map = maps->maps.items[i];
        const struct line *line =
            !map->pid || map->pid == pid ? find_line(&map->lines, address) : NULL;
        if (line) {
            return &line->code;
        }
    }
    return NULL;
}

void perf_maps_clear(struct perf_maps *maps)
{
    for (size_t i = 0; i < maps->maps.count; i++) {
        list_clear(&((struct given_map *)maps->maps.items[i])->lines);
    }
    list_clear(&maps->maps);
}
