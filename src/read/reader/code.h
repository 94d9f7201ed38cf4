/* Turns the log's functions and locations into named frames, once for each. */
#ifndef PROF_READER_CODE_H
#define PROF_READER_CODE_H

#include "reader/debug_info.h"
#include "reader/store.h"

/* A function as the log has it. Its text is the store's. */
struct logged_function {
    const char *symbol;
    const struct prof_module *module;
    const char *file;
    const char *other_symbols;
    uint64_t start;
    uint64_t unwind_gap;
    uint32_t kind;
    uint32_t line;
};

/* What a location adds to a stack: no frame if it is left out, several if calls were inlined. */
struct location {
    const struct prof_frame **frames; /* outermost first */
    uint32_t count;
};

struct code_namer {
    unsigned flags; /* enum prof_read_flag */
    struct store *store;
    struct debug_info debug_info;
    struct intern_table functions;
    struct intern_table locations;
    struct number_map names; /* by the address of their symbols */
    struct intern_table namesakes;
    struct intern_table named;    /* the store's function for each logged one */
    struct number_map go_modules; /* by id */
};

/* These return NULL if memory runs out. */
const struct logged_function *code_function(struct code_namer *namer,
                                            const struct logged_function *model);
const struct location *code_location(struct code_namer *namer,
                                     const struct logged_function *function, uint64_t position,
                                     bool is_return_address);

void code_namer_clear(struct code_namer *namer);

#endif
