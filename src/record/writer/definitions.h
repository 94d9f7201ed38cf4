/* Gives things their ids in the current epoch, and defines each in the log at its first use.
 * When memory runs out a thing is not remembered, and so is merely defined again. */
#ifndef PROF_WRITER_DEFINITIONS_H
#define PROF_WRITER_DEFINITIONS_H

#include "base/number_map.h"
#include "writer/chunk.h"

enum {
    REMEMBERED_DEPTH = 128,
    LONGEST_LIST = 256, /* ids in one record: a run of locations, or a context's strings */
    ID_MAX_SIZE = 3,
};

struct definitions {
    struct chunk_writer *writer;
    struct number_map ids[TABLE_COUNT];
    size_t string_bytes;

    /* The previous stack from its root. The next one mostly starts the same way. */
    uint32_t previous_root;
    uint32_t previous_depth;
    uint64_t previous_locations[REMEMBERED_DEPTH];
    uint32_t previous_stacks[REMEMBERED_DEPTH];

    /* Room for long records. Strings are defined while a list is being made. */
    uint8_t list_fields[(1 + LONGEST_LIST) * ID_MAX_SIZE];
    uint8_t text_fields[RECORD_MAX_SIZE];
};

uint32_t define_stack(struct definitions *definitions, const struct log_stack *stack);
uint32_t define_context(struct definitions *definitions, const struct log_context *context);
uint32_t define_thread(struct definitions *definitions, const struct log_thread *thread);

/* Whether a table has reached `limit` ids, or the strings are about to reach the format's limit. */
bool definitions_are_full(const struct definitions *definitions, uint32_t limit);

void definitions_clear(struct definitions *definitions);

#endif
