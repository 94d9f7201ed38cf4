/*
 * Names that would be cut to the same text form a group, and each keeps the places where it first
 * differs from the others. A template may have thousands of instances, so they are not compared in
 * pairs. A group is a tree: a name hangs from an earlier one by the place and the byte at which it
 * leaves that, and one that would leave in the same way goes on down. So the way from the root to a
 * name passes all the places where any other parts from it.
 */
#include "export/short_names.h"

#include "base/hash.h"
#include "text/short_name.h"

#include <string.h>

struct group {
    uint64_t key;
    struct long_name *root;
    uint32_t count;
};

struct long_name {
    uint64_t key;
    char *full;
    struct group *group;
    bool *forks;          /* for each byte, whether a name hangs there */
    uint32_t shown_among; /* the size of its group when `shown` was made */
    const char *shown;
    char room[SHORT_NAME_ROOM];
};

struct branch {
    struct {
        const struct long_name *from;
        uint32_t at;
        uint32_t byte;
    } key;
    struct long_name *to;
};

static void *row_of_text(struct table *table, const char *text, size_t row_size)
{
    uint64_t key = hash_bytes(0, text, strlen(text));
    return table_row(table, &key, sizeof key, row_size);
}

static struct branch *branch_towards(struct short_names *set, const struct long_name *from,
                                     const char *name)
{
    uint32_t at = 0;
    while (name[at] && name[at] == from->full[at]) {
        at++;
    }
    struct branch model = {.key = {from, at, (uint8_t)name[at]}};
    return table_row(&set->branches, &model.key, sizeof model.key, sizeof model);
}

static void join_group(struct short_names *set, struct long_name *entry)
{
    char room[SHORT_NAME_ROOM];
    entry->group =
        row_of_text(&set->groups, short_name(entry->full, NULL, room), sizeof *entry->group);
    entry->group->count++;
    struct long_name **link = &entry->group->root;
    while (*link) {
        struct branch *branch = branch_towards(set, *link, entry->full);
        (*link)->forks[branch->key.at] = true;
        link = &branch->to;
    }
    *link = entry;
}

/* NULL for a name that is short as it is. */
static struct long_name *entry_of(struct short_names *set, const char *name)
{
    size_t size = strlen(name);
    if (size <= LONG_NAME_SIZE) {
        return NULL;
    }
    struct long_name *entry = row_of_text(&set->names, name, sizeof *entry);
    if (!entry->full) {
        entry->full = memcpy(pool_alloc(size + 1, 1), name, size);
        entry->forks = pool_alloc(size + 1, sizeof *entry->forks);
        join_group(set, entry);
    }
    return entry;
}

void short_names_add(struct short_names *set, const char *name)
{
    entry_of(set, name);
}

/* Two names have the same marks before their first difference and both keep that, so they differ
 * when they are cut too. */
static void shorten(struct short_names *set, struct long_name *entry)
{
    size_t size = strlen(entry->full) + 1;
    bool *marks = memcpy(pool_alloc(size, sizeof *marks), entry->forks, size * sizeof *marks);
    for (const struct long_name *above = entry->group->root; above != entry;) {
        const struct branch *branch = branch_towards(set, above, entry->full);
        for (uint32_t at = 0; at <= branch->key.at; at++) {
            marks[at] |= above->forks[at];
        }
        above = branch->to;
    }
    entry->shown = short_name(entry->full, marks, entry->room);
    entry->shown_among = entry->group->count;
    pool_free(marks);
}

const char *short_names_get(struct short_names *set, const char *name)
{
    struct long_name *entry = entry_of(set, name);
    if (entry && entry->shown_among != entry->group->count) {
        shorten(set, entry);
    }
    return entry ? entry->shown : name;
}
