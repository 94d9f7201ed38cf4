/* The modules that can never be unloaded: the program, and what the loader brought in with it. */
#ifndef PROF_PROCESS_STARTUP_MODULES_H
#define PROF_PROCESS_STARTUP_MODULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loader_answer;
struct link_map;

struct startup_module {
    uintptr_t start;
    uintptr_t end;
    const char *path; /* empty for the program */
};

struct startup_modules {
    const struct link_map *last;
    int (*find_object)(void *address, struct loader_answer *answer);
    size_t count;
    struct startup_module list[]; /* in order of address */
};

/* Makes the list, the first time. This takes the loader's locks. Returns false if there is no
 * memory. */
bool startup_modules_prepare(void);

const struct startup_modules *startup_modules(void);

#endif
