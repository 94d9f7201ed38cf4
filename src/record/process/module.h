/* One module of the host: its file, its rules and the names of its functions. Nothing is read
 * before a sample needs it. For the collector alone. */
#ifndef PROF_PROCESS_MODULE_H
#define PROF_PROCESS_MODULE_H

#include "base/number_map.h"
#include "format/log_event.h"
#include "process/frame_index.h"
#include "process/go_table.h"
#include "process/symbols.h"
#include "unwind/code_map.h"

struct module {
    struct code_range range; /* first, so that a range leads back to its module */
    struct log_module log;
    struct image image;
    bool is_open;
    bool has_spared_file; /* which is opened again when it is needed */
    bool has_loaded_symbols;
    bool has_sought_goroutines;
    struct symbols symbols;
    struct frame_index frame_index;
    struct frame_index debug_frames;
    struct go_table go_table;
    struct number_map functions; /* by start address in the file */
    struct arena arena;
};

/* `path` is the loader's name for it. Returns NULL if there is no memory. */
struct module *module_create(uintptr_t start, uintptr_t end, const char *path);

/* For a piece of code that another process has mapped. Takes over the image, which is parsed. */
struct module *module_create_from(const struct image *image, uintptr_t start, uintptr_t end,
                                  const char *path);

/* Gives such a module the address that the same code has in a further process. All that has been
 * learned about it still holds. */
void module_move(struct module *module, uintptr_t start);

void module_destroy(struct module *module);

/* Closes its file for the time being, and returns whether that has freed a number. NULL is fine. */
bool module_spare_file(struct module *module);

/* A key for a log_function that no other has had. */
uint32_t new_function_key(void);

/* Gives a function a key unless it has one. */
const struct log_function *with_function_key(struct log_function *function);

/* All addresses below are those in the process. */

bool module_read(struct module *module, uintptr_t address, void *out, size_t size);
bool module_is_code(struct module *module, uintptr_t address);

/* Ensures that there is a rule for the address. Returns false if it has no unwind data. */
bool module_learn(struct module *module, uintptr_t address);

/* Go makes up return addresses, for a goroutine's root and when it preempts one. */
bool module_is_go_code(struct module *module, uintptr_t address);

struct go_extent {
    uintptr_t start;
    uintptr_t end;
    uint32_t frame_size; /* at the address that was asked about */
};

/* Returns false if the address is in no function of Go's. */
bool module_go_extent(struct module *module, uintptr_t address, struct go_extent *extent);

/* The start of runtime.systemstack, or 0. */
uintptr_t module_go_systemstack(struct module *module);

/* The address of a variable that it exports, or 0. */
uintptr_t module_variable_address(struct module *module, const char *name);

/* The start of the symbol that covers the address, or 0. */
uintptr_t module_symbol_start(struct module *module, uintptr_t address);

/* Returns NULL if there is no memory. */
const struct log_function *module_function_at(struct module *module, uintptr_t address);

#endif
