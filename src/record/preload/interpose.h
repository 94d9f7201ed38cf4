/* How the preloaded library stands in front of a function of the C library. */
#ifndef PROF_PRELOAD_INTERPOSE_H
#define PROF_PRELOAD_INTERPOSE_H

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* Defines next_NAME(), which gives the function that ours hides, and exports ours. It is looked up
 * at start-up, since dlsym is not safe in a signal handler; or sooner, if another constructor
 * calls. */
#define INTERPOSE(name)                                                                            \
    static __typeof__(name) *next_##name(void)                                                     \
    {                                                                                              \
        static _Atomic(void *) cached; /* relaxed: every thread finds the same address */          \
        void *address = atomic_load_explicit(&cached, memory_order_relaxed);                       \
        if (!address) {                                                                            \
            address = dlsym(RTLD_NEXT, #name);                                                     \
            atomic_store_explicit(&cached, address, memory_order_relaxed);                         \
        }                                                                                          \
        __typeof__(name) *function;                                                                \
        memcpy(&function, &address, sizeof address);                                               \
        return function;                                                                           \
    }                                                                                              \
    __attribute__((constructor(101))) static void look_up_##name(void)                             \
    {                                                                                              \
        next_##name();                                                                             \
    }                                                                                              \
    EXPORTED extern __typeof__(name) name

/* The linker sends the library's own calls of NAME to __wrap_NAME, which must pass them on. The
 * name is in CMakeLists.txt too. */
#define OWN_CALLS_BYPASS(name) __typeof__(name) __wrap_##name

#define EXPORTED __attribute__((visibility("default")))

#endif
