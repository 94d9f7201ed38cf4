/* A set of numbers that mostly come in runs. All zeros is an empty set. */
#ifndef PROF_READER_RANGE_SET_H
#define PROF_READER_RANGE_SET_H

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t first;
    uint64_t last;
};

struct range_set {
    struct range highest; /* the only one, as a rule */
    void *lower;          /* a tsearch tree of the others */
    uint64_t count;
    uint64_t lowest;
};

/* Returns 1 if the number is new, 0 if it was there already, or -ENOMEM. */
int range_set_add(struct range_set *set, uint64_t number);

bool range_set_has(const struct range_set *set, uint64_t number);

/* How many numbers are missing between the lowest and the highest. */
uint64_t range_set_holes(const struct range_set *set);

void range_set_clear(struct range_set *set);

#endif
