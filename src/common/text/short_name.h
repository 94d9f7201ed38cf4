/* Long C++ and Rust names, cut down to what a person looks for in them. */
#ifndef PROF_TEXT_SHORT_NAME_H
#define PROF_TEXT_SHORT_NAME_H

#include <stdbool.h>

enum { LONG_NAME_SIZE = 60, SHORT_NAME_ROOM = 256 };

/*
 * Replaces a long name's template arguments by <...>, and if need be its parameters by (...).
 * Returns `room`, or `name` itself if it is short or cannot be cut that way.
 *
 * `marks` is NULL, or has an item for each byte of the name. An argument stays if it holds a marked
 * byte, or is ended by one: f<..., 4>(...).
 */
const char *short_name(const char *name, const bool *marks, char room[SHORT_NAME_ROOM]);

#endif
