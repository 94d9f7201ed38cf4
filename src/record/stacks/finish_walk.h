/* Finishes a walk outside the handler, learning the rules that it lacks. */
#ifndef PROF_STACKS_FINISH_WALK_H
#define PROF_STACKS_FINISH_WALK_H

#include "process/module.h"
#include "unwind/walker.h"

/* Gives WALK_AT_ROOT, WALK_TOO_DEEP or WALK_BROKEN. */
enum walk_end finish_walk(struct walk *walk, const struct stack_window *window,
                          struct code_view *view);

/* From a module, or from generated code if `module` is NULL. */
bool read_code(struct module *module, uintptr_t address, void *out, size_t size);

/* Whether a call instruction ends at the address; see cpu_follows_call. `module` may be NULL. */
bool follows_call(struct module *module, uintptr_t address, uintptr_t *target);

/* The same in whichever module holds the address; a signal handler returns to a trampoline instead.
 */
bool is_return_address(struct code_view *view, uintptr_t address, uintptr_t *target);

#endif
