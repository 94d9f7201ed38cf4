/* The public functions. Each only passes its call to the copy of the library that has the state. */
#include "api/control.h"
#include "api/copies.h"
#include "api/directory.h"
#include "api/jit.h"
#include "api/progress.h"
#include "base/failure.h"
#include "runtimes/script_functions.h"
#include "sampler/context.h"
#include "sampler/pause.h"
#include "sampler/script_stack.h"
#include "sampler/signal_setup.h"

#include <errno.h>

COPY_NOTE(COPY_IS_LINKED);

static const char *library_version(void)
{
    return PROF_VERSION;
}

__attribute__((used)) const struct calls prof_calls_of_this_copy = {
    .size = sizeof(struct calls),
#define CALL(type, name, implementation, parameters, arguments) .name = (implementation),
#define VOID_CALL(name, implementation, parameters, arguments) .name = (implementation),
#include "api/calls.def"
#undef CALL
#undef VOID_CALL
};

/* Relaxed: every thread works out the same constant table. */
static _Atomic(const struct calls *) elected;

/* Done at start-up, so that no later call takes the loader's lock. */
__attribute__((constructor(101), noinline)) static void elect(void)
{
    int saved_errno = errno;
    atomic_store_explicit(&elected, copies_elect(&prof_calls_of_this_copy), memory_order_relaxed);
    errno = saved_errno;
}

static const struct calls *calls(void)
{
    if (!atomic_load_explicit(&elected, memory_order_relaxed)) {
        elect();
    }
    return atomic_load_explicit(&elected, memory_order_relaxed);
}

/* A call added after the first release must check `size`, as the elected copy may be older. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CALL(type, name, implementation, parameters, arguments)                                    \
    type name parameters                                                                           \
    {                                                                                              \
        return calls()->name arguments;                                                            \
    }
#define VOID_CALL(name, implementation, parameters, arguments)                                     \
    void name parameters                                                                           \
    {                                                                                              \
        calls()->name arguments;                                                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#include "api/calls.def" /* NOLINT(readability-duplicate-include) */
