/* The public functions. Each only passes its call to the copy of the library that has the state. */
#include "api/control.h"
#include "api/copies.h"
#include "api/directory.h"
#include "api/heap_calls.h"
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
    const struct calls *table = copies_elect(&prof_calls_of_this_copy);
    atomic_store_explicit(&elected, table, memory_order_relaxed);
    if (table == &prof_calls_of_this_copy) {
        heap_attach_front();
    }
    errno = saved_errno;
}

static const struct calls *calls(void)
{
    if (!atomic_load_explicit(&elected, memory_order_relaxed)) {
        elect();
    }
    return atomic_load_explicit(&elected, memory_order_relaxed);
}

/* The elected copy may be older, and lack a call that was added after the first release. Such a
 * call does nothing; one with a result would need an answer of its own. */
#define IS_IN(table, name)                                                                         \
    (offsetof(struct calls, name) <= offsetof(struct calls, prof_jit_remove) ||                    \
     offsetof(struct calls, name) < (table)->size)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CALL(type, name, implementation, parameters, arguments)                                    \
    type name parameters                                                                           \
    {                                                                                              \
        return calls()->name arguments;                                                            \
    }
#define VOID_CALL(name, implementation, parameters, arguments)                                     \
    void name parameters                                                                           \
    {                                                                                              \
        const struct calls *table = calls();                                                       \
        if (IS_IN(table, name)) {                                                                  \
            table->name arguments;                                                                 \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#include "api/calls.def" /* NOLINT(readability-duplicate-include) */
