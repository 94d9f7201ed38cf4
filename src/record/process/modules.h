/* The set of modules that the collector knows, which it publishes to handlers in the code map. */
#ifndef PROF_PROCESS_MODULES_H
#define PROF_PROCESS_MODULES_H

#include "process/module.h"

/* Returns false if there is no memory. No timer may run during these two. */
bool modules_open(void);
void modules_close(void);
void modules_reset_after_fork(void);

/* For own_fd_on_shortage. */
bool modules_spare_file(void);

/* The module that held the address when the view was taken, or NULL. One that is new becomes known.
 */
struct module *modules_find(struct code_view *view, uintptr_t address);

/* `transient_id` is from a raw frame. */
struct module *modules_find_by_id(uint16_t transient_id, uintptr_t address);

/* Forgetting unloaded modules takes two steps. The first hides them from new walks, and returns
 * whether there were any. The second frees them, once no handler or sample can refer to them. */
bool modules_hide_unloaded(void);
void modules_free_hidden(void);
bool modules_is_hidden(const struct log_module *log);

#endif
