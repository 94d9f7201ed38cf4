/* C++'s operator new and delete, which jemalloc, tcmalloc and mimalloc do not send through malloc.
 *
 * Every form takes at most three arguments, all in integer registers. So one type serves for all
 * forms, and each passes on whatever those registers hold. Exceptions pass through. */
#include "heap/front.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

enum form {
#define NEW(name) FORM##name,
#define DELETE(name) FORM##name,
#include "heap/operators.def"
#undef NEW
#undef DELETE
    FORM_COUNT
};

static const char *const names[FORM_COUNT] = {
#define NEW(name) #name,
#define DELETE(name) #name,
#include "heap/operators.def" /* NOLINT(readability-duplicate-include) */
#undef NEW
#undef DELETE
};

/* Relaxed: as in c_calls.c. A form stays NULL in a C program, whose C++ plugins keep their runtime
 * to themselves; then it is built on malloc or free here. */
static _Atomic(any_function *) next[FORM_COUNT];
static _Atomic bool has_looked_up;

/* If the program replaces some forms, ours may never see the frees of what they allocate. */
static _Atomic bool is_bypassed;

__attribute__((constructor(101))) static void look_up(void)
{
    if (has_looked_up) {
        return;
    }
    bool has_runtime = next_definition(names[0]) != NULL;
    for (size_t i = 0; has_runtime && i < FORM_COUNT; i++) {
        if (is_overridden(names[i])) {
            is_bypassed = true;
        }
    }
    for (size_t i = 0; has_runtime && i < FORM_COUNT; i++) {
        atomic_store(&next[i], next_definition(names[i]));
    }
    has_looked_up = true;
}

static any_function *next_of(enum form form)
{
    return atomic_load_explicit(&next[form], memory_order_acquire); /* pairs with look_up */
}

/* The definition that the caller would have had without us. */
static new_function *callers_own(enum form form, const void *caller)
{
    Dl_info place;
    const char *libraries[] = {dladdr(caller, &place) ? place.dli_fname : "libstdc++.so.6",
                               "libstdc++.so.6", "libc++.so.1"};
    new_function *function = NULL;
    for (size_t i = 0; !function && i < sizeof libraries / sizeof *libraries; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        void *address = library ? dlsym(library, names[form]) : NULL;
        if (address && !is_own_code(address)) {
            memcpy(&function, &address, sizeof address);
        }
        if (library) {
            dlclose(library);
        }
    }
    dlerror();
    return function;
}

__attribute__((noinline)) static void *
new_with_no_next(enum form form, size_t size, uintptr_t second, uintptr_t third, const void *caller)
{
    look_up();
    if (next_of(form)) {
        return ((new_function *)next_of(form))(size, second, third);
    }
    bool is_aligned = strstr(names[form], "align_val_t") != NULL;
    void *block = is_aligned ? memalign(second, size ? size : 1) : malloc(size ? size : 1);
    /* Only a C++ runtime can call the new-handler and throw. */
    new_function *runtime = block ? NULL : callers_own(form, caller);
    if (!block && !runtime && !strstr(names[form], "nothrow_t")) {
        abort();
    }
    return runtime ? runtime(size, second, third) : block;
}

static inline void *new_block(enum form form, size_t size, uintptr_t second, uintptr_t third,
                              const void *caller)
{
    struct heap_countdown before = countdown;
    new_function *function = (new_function *)next_of(form);
    void *block = function ? function(size, second, third)
                           : new_with_no_next(form, size, second, third, caller);
    return atomic_load_explicit(&is_bypassed, memory_order_relaxed) /* next_of has ordered it */
               ? block
               : count_block(block, size, before, caller);
}

__attribute__((noinline)) static void delete_slowly(void *block, uintptr_t second, uintptr_t third,
                                                    enum form form)
{
    look_up();
    if (heap_is_marked(marks, block)) {
        report_free(block);
    }
    if (next_of(form)) {
        ((delete_function *)next_of(form))(block, second, third);
    } else {
        free(block);
    }
}

static inline void delete_block(enum form form, void *block, uintptr_t second, uintptr_t third)
{
    delete_function *function = (delete_function *)next_of(form);
    if (function && !heap_is_marked(marks, block)) {
        function(block, second, third);
    } else {
        delete_slowly(block, second, third, form);
    }
}

#define NEW(name)                                                                                  \
    EXPORTED new_function form##name __asm__(#name);                                               \
    void *form##name(size_t size, uintptr_t second, uintptr_t third)                               \
    {                                                                                              \
        return new_block(FORM##name, size, second, third, __builtin_return_address(0));            \
    }
#define DELETE(name)                                                                               \
    EXPORTED delete_function form##name __asm__(#name);                                            \
    void form##name(void *block, uintptr_t second, uintptr_t third)                                \
    {                                                                                              \
        delete_block(FORM##name, block, second, third);                                            \
    }
#include "heap/operators.def" /* NOLINT(readability-duplicate-include) */
