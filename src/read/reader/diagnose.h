/* Says what an input is, when it is not a log. */
#ifndef PROF_READER_DIAGNOSE_H
#define PROF_READER_DIAGNOSE_H

#include <stddef.h>
#include <stdint.h>

enum { DIAGNOSE_SIZE = 128 };

/* Both take the input's first bytes, and return what follows its name in a sentence. */

/* NULL unless it is in a well-known other format. */
const char *diagnose_other_format(const uint8_t *start, size_t size);

/* For an input in which no chunk was found. */
const char *diagnose(const uint8_t *start, size_t size);

#endif
