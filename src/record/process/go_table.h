/* The table that Go's runtime keeps about its own functions, from Go 1.18 on. No stripping removes
 * it. It has their names, and the size of the frame at each instruction, which stands in for the
 * unwind data that Go code lacks. Addresses are the ELF file's own. */
#ifndef PROF_PROCESS_GO_TABLE_H
#define PROF_PROCESS_GO_TABLE_H

#include "process/image.h"
#include "unwind/code_map.h"

struct go_table {
    bool is_sought;
    bool is_unknown;         /* the module is in Go, but has no table that we can read */
    uint32_t function_count; /* 0: there is no table */
    uint32_t instruction_size;
    uint32_t flags_offset; /* in a function's entry */
    uint64_t text;
    uint64_t names;
    uint64_t frame_sizes;
    uint64_t functions;
};

struct go_function {
    uint64_t start;
    uint64_t end;
    uint64_t entry; /* in the table */
};

/* The first call looks for the table, which starts as zeros. */
bool go_find_function(struct go_table *table, const struct image *image, uint64_t address,
                      struct go_function *function);

/* Returns its length, or 0. */
size_t go_read_name(const struct go_table *table, const struct image *image,
                    const struct go_function *function, char name[FORMAT_MAX_STRING]);

/* Its start, or 0. */
uint64_t go_find_systemstack(struct go_table *table, const struct image *image);

/* How far the stack pointer is below the return address, leaving aside any switch of stacks. */
uint32_t go_frame_size(const struct go_table *table, const struct image *image,
                       const struct go_function *function, uint64_t address);

/* Adds the function's rules to the range. One that switches stacks gets none; see go_step.h. */
void go_learn_function(const struct go_table *table, const struct image *image,
                       const struct go_function *function, struct code_range *range);

#endif
