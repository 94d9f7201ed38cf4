/* Reads the host's machine code, to tell whether an address is one that a frame returns to. */
#ifndef PROF_STACKS_CODE_READING_H
#define PROF_STACKS_CODE_READING_H

#include "process/module.h"
#include "unwind/walker.h"

/* From a module, or from generated code if `module` is NULL. */
bool read_code(struct module *module, uintptr_t address, void *out, size_t size);

bool starts_signal_trampoline(struct module *module, uintptr_t address);

/* Whether a call instruction ends at the address; see cpu_follows_call. `module` may be NULL. */
bool follows_call(struct module *module, uintptr_t address, uintptr_t *target);

/* The same in whichever module holds the address; a signal handler returns to a trampoline instead.
 */
bool is_return_address(struct code_view *view, uintptr_t address, uintptr_t *target);

/* The same, with no target. */
bool can_be_returned_to(struct code_view *view, uintptr_t address);

/* Whether the address is where a program, a loader or one of musl's threads starts, with no unwind
 * data to say that it is the root. */
bool is_bare_root(struct module *module, uintptr_t address);

#endif
