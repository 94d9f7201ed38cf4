/* One file, descriptor or piece of memory that is waiting to be read, or being read. */
#ifndef PROF_READER_INPUT_H
#define PROF_READER_INPUT_H

#include "reader/directory.h"
#include "reader/scanner.h"

struct input {
    struct input *next;
    struct scanner scanner;
    char *name; /* its path, if it has one */
    bool has_path;
    bool is_started;
    bool is_regular;
    uint64_t size; /* of a regular file or memory */
    /* Set if it came from a directory, or is named like a segment. */
    const char *directory;
    bool has_span;
    struct segment_key key;
    int64_t start_ns;
    int64_t end_ns;
};

/* NULL if memory runs out. It has no descriptor and no memory yet. */
struct input *input_create(const char *name, struct reporter *reporter, bool follows);

void input_set_segment(struct input *input, const struct segment *segment);

/* Returns what scanner_next does. A segment that is gone or is no log ends with a warning. */
int input_next_chunk(struct input *input, struct chunk *chunk);

void input_destroy(struct input *input);

#endif
