#include "reader/range_set.h"

#include "reader/report.h"

#include <search.h>
#include <stdlib.h>

/* Ranges that overlap compare equal, so a single number finds the range that holds it. */
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;
    return (a->first > b->last) - (a->last < b->first);
}

static struct range *find_lower(const struct range_set *set, uint64_t number)
{
    struct range **node = tfind(&(struct range){number, number}, &set->lower, compare_ranges);
    return node ? *node : NULL;
}

static int insert_lower(struct range_set *set, struct range range)
{
    struct range *copy = malloc(sizeof *copy);
    if (!copy) {
        return fail_no_memory();
    }
    *copy = range;
    if (!tsearch(copy, &set->lower, compare_ranges)) {
        free(copy);
        return fail_no_memory();
    }
    return 1;
}

static int add_above(struct range_set *set, uint64_t number)
{
    if (number != set->highest.last + 1) {
        if (insert_lower(set, set->highest) < 0) {
            return -ENOMEM;
        }
        set->highest.first = number;
    }
    set->highest.last = number;
    return 1;
}

static int add_within(struct range_set *set, uint64_t number)
{
    if (number >= set->highest.first || find_lower(set, number)) {
        return 0;
    }
    struct range *before = number > 0 ? find_lower(set, number - 1) : NULL;
    struct range *after =
        number + 1 == set->highest.first ? &set->highest : find_lower(set, number + 1);
    if (before && after) {
        tdelete(before, &set->lower, compare_ranges);
        after->first = before->first;
        free(before);
    } else if (before) {
        before->last = number;
    } else if (after) {
        after->first = number;
    } else {
        return insert_lower(set, (struct range){number, number});
    }
    return 1;
}

int range_set_add(struct range_set *set, uint64_t number)
{
    if (set->count == 0) {
        *set = (struct range_set){.highest = {number, number}, .count = 1, .lowest = number};
        return 1;
    }
    int result = number > set->highest.last ? add_above(set, number) : add_within(set, number);
    if (result == 1) {
        set->count++;
        set->lowest = number < set->lowest ? number : set->lowest;
    }
    return result;
}

bool range_set_has(const struct range_set *set, uint64_t number)
{
    return set->count && number <= set->highest.last &&
           (number >= set->highest.first || find_lower(set, number));
}

uint64_t range_set_holes(const struct range_set *set)
{
    return set->count ? set->highest.last - set->lowest + 1 - set->count : 0;
}

void range_set_clear(struct range_set *set)
{
    tdestroy(set->lower, free);
    *set = (struct range_set){0};
}
