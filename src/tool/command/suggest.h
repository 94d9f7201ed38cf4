/* Finds the word that was meant by a mistyped one. */
#ifndef PROF_COMMAND_SUGGEST_H
#define PROF_COMMAND_SUGGEST_H

#include <stddef.h>

/* Set `typed` and zero the rest. `best` stays NULL unless a candidate is close. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);

#endif
