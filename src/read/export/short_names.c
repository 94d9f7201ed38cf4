#include "export/short_names.h"

#include "base/hash.h"
#include "text/short_name.h"

#include <string.h>

struct group {
    uint64_t key;
    struct long_name *first;
    uint32_t count;
};

struct long_name {
    uint64_t key;
    char *full;
    struct group *group;
    struct long_name *next;
    uint32_t shown_among; /* the size of its group when `shown` was made */
    const char *shown;
    char room[SHORT_NAME_ROOM];
};

static void *row_of_text(struct table *table, const char *text, size_t row_size)
{
    uint64_t key = hash_bytes(0, text, strlen(text));
    return table_row(table, &key, sizeof key, row_size);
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
        char room[SHORT_NAME_ROOM];
        struct group *group =
            row_of_text(&set->groups, short_name(name, NULL, room), sizeof *group);
        entry->full = memcpy(pool_alloc(size + 1, 1), name, size);
        entry->group = group;
        entry->next = group->first;
        group->first = entry;
        group->count++;
    }
    return entry;
}

void short_names_add(struct short_names *set, const char *name)
{
    entry_of(set, name);
}

/* Two names have the same marks before their first difference and both keep that, so they differ
 * when they are cut too. */
static void shorten(struct long_name *entry)
{
    bool *marks = pool_alloc(strlen(entry->full) + 1, sizeof *marks);
    for (const struct long_name *other = entry->group->first; other; other = other->next) {
        size_t at = 0;
        while (other != entry && entry->full[at] && entry->full[at] == other->full[at]) {
            at++;
        }
        marks[at] |= other != entry;
    }
    entry->shown = short_name(entry->full, marks, entry->room);
    entry->shown_among = entry->group->count;
    pool_free(marks);
}

const char *short_names_get(struct short_names *set, const char *name)
{
    struct long_name *entry = entry_of(set, name);
    if (entry && entry->shown_among != entry->group->count) {
        shorten(entry);
    }
    return entry ? entry->shown : name;
}
