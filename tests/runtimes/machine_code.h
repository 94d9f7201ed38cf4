/* A very small JIT. Each function that it makes calls its first argument with the other two. */
#ifndef TESTS_RUNTIMES_MACHINE_CODE_H
#define TESTS_RUNTIMES_MACHINE_CODE_H

#include <prof/prof.h>
#include <stddef.h>

enum { CODE_ROOM = 256 };

typedef void callee(uintptr_t first, uintptr_t second);
typedef void generated(callee *function, uintptr_t first, uintptr_t second);

struct bytes {
    const void *start;
    size_t size;
};

/* Each CPU type has its own, in a file of its own. */
extern const struct templates {
    struct bytes functions[PROF_JIT_UNWIND_DATA + 1]; /* by the kind of frame */
    struct bytes unwind_data;
} templates;

/* A page that can be written and run. Skips the test if the system allows none. */
uint8_t *map_code_page(void);

/* Writes a function whose frame is of this kind, with its unwind data after it, and describes it.
 */
struct prof_jit_code emit(uint8_t *at, enum prof_jit_step step, const char *name);

static inline generated *function_at(const void *start)
{
    return (generated *)(uintptr_t)start;
}

#endif
