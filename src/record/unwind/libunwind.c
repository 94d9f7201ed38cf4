#include "unwind/libunwind.h"

#include "base/failure.h"
#include "unwind/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The header turns each function's name into one that includes the CPU type. */
#define QUOTED(name) #name
#define FIND(handle, function, name) find_function(handle, QUOTED(name), &(function))

static _Atomic(const struct libunwind *) loaded;

static bool find_function(void *handle, const char *name, void *function)
{
    void *address = dlsym(handle, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static int fill(struct libunwind *library, unw_accessors_t *accessors)
{
    __typeof__(unw_create_addr_space) *create_space;
    void *handle = dlmopen(LM_ID_NEWLM, CPU_LIBUNWIND_FILE, RTLD_NOW);
    if (!handle) { /* there are only a few namespaces */
        handle = dlopen(CPU_LIBUNWIND_FILE, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    }
    bool is_complete =
        handle && FIND(handle, create_space, unw_create_addr_space) &&
        FIND(handle, library->destroy_space, unw_destroy_addr_space) &&
        FIND(handle, library->init_remote, unw_init_remote) &&
        FIND(handle, library->reg_states_iterate, unw_reg_states_iterate) &&
        FIND(handle, library->apply_reg_state, unw_apply_reg_state) &&
        FIND(handle, library->get_reg, unw_get_reg) &&
        FIND(handle, library->get_save_loc, unw_get_save_loc) &&
        FIND(handle, library->is_signal_frame, unw_is_signal_frame) &&
        FIND(handle, library->search_unwind_table, UNW_OBJ(dwarf_search_unwind_table));
    if (!is_complete) {
        return failure(ELIBACC, "libunwind cannot be loaded; install libunwind8 (%s)", dlerror());
    }
    library->space = create_space(accessors, 0);
    return library->space ? 0 : failure(ENOMEM, "there is no memory to set up libunwind");
}

const struct libunwind *libunwind_load(unw_accessors_t *accessors)
{
    /* Pairs with the exchange below. */
    const struct libunwind *first = atomic_load_explicit(&loaded, memory_order_acquire);
    if (first) {
        return first;
    }
    struct libunwind *library = calloc(1, sizeof *library);
    if (!library) {
        failure(ENOMEM, "there is no memory to set up libunwind");
        return NULL;
    }
    if (fill(library, accessors) != 0) {
        free(library);
        return NULL;
    }
    if (!atomic_compare_exchange_strong(&loaded, &first, library)) {
        library->destroy_space(library->space);
        free(library);
        return first;
    }
    return library;
}
