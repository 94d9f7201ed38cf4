/* One file, descriptor or piece of memory that is waiting to be read, or being read. */
#ifndef PROF_READER_INPUT_H
#define PROF_READER_INPUT_H

#include "format/segment_list.h"
#include "reader/scanner.h"

struct input {
    struct input *next;
    struct scanner scanner;
    char *name; /* its path, if it has one */
    bool has_path;
    bool is_started;
    bool is_regular;
    uint64_t size;         /* of a regular file or memory */
    const char *directory; /* that it came from, or NULL */
    bool is_segment;       /* by its name */
    struct segment segment;
};

/* NULL if memory runs out. It has no descriptor and no memory yet. */
struct input *input_create(const char *name, struct reporter *reporter, bool follows);

/* Returns what scanner_next does. A segment that is gone or is no log ends with a warning. */
int input_next_chunk(struct input *input, struct chunk *chunk);

void input_destroy(struct input *input);

#endif
