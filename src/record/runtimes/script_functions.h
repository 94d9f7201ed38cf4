/* The functions that runtimes define. They come from the host's malloc and are never freed, so they
 * outlast every recording and survive a fork. */
#ifndef PROF_RUNTIMES_SCRIPT_FUNCTIONS_H
#define PROF_RUNTIMES_SCRIPT_FUNCTIONS_H

#include "format/log_event.h"

#include <prof/prof.h>

int script_define(const char *name, const char *file, uint32_t line,
                  const prof_script_function **out);

/* For the collector. NULL gives a function with no name. */
const struct log_function *script_function_for_log(const prof_script_function *function);

#endif
