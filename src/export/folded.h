/* Folded stacks: one line of `root;...;leaf NANOSECONDS` for each path through the call tree. */
#ifndef PROF_EXPORT_FOLDED_H
#define PROF_EXPORT_FOLDED_H

#include <prof/reader.h>

#include <stdio.h>

/* Returns 0 or -ENOMEM. */
int folded_write(FILE *out, prof_profile *profile);

#endif
