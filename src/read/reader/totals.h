/* Adds up events. */
#ifndef PROF_READER_TOTALS_H
#define PROF_READER_TOTALS_H

#include <prof/reader.h>

/* Returns 0, or -EOVERFLOW if the time no longer fits in the numbers. */
int totals_add(struct prof_totals *totals, const struct prof_event *event);

#endif
