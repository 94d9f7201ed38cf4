#include "unwind/libunwind.h"

#include "base/failure.h"
#include "base/own_fd.h"
#include "unwind/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* The loader says that a library is missing whenever it could open none. */
static int explain_failure(const char *loaders_words)
{
    struct own_fd root = own_fd_open("/", O_PATH);
    int error = root.number < 0 ? errno : 0;
    own_fd_close(&root);
    if (error == EMFILE || error == ENFILE) {
        return failure(error, "libunwind cannot be loaded, as no descriptor is free; close one, or "
                              "raise ulimit -n");
    }
    Dl_info libc;
    if (dladdr(gnu_get_libc_version(), &libc) && access(libc.dli_fname, R_OK) != 0) {
        return failure(ELIBACC, "libunwind cannot be loaded, as the system's libraries are out of "
                                "reach; enable once before chroot or entering a sandbox");
    }
    return failure(ELIBACC, "libunwind cannot be loaded; install libunwind8 (%s)", loaders_words);
}

/* Before glibc 2.34 a new namespace gets a libpthread of its own, which takes over the signals of
 * the host's, so that setuid never ends. Later ones may run out of namespaces. */
static void *open_library(bool *is_hosts_too)
{
    bool may_isolate = strverscmp(gnu_get_libc_version(), "2.34") >= 0;
    void *handle = may_isolate ? dlmopen(LM_ID_NEWLM, CPU_LIBUNWIND_FILE, RTLD_NOW) : NULL;
    *is_hosts_too = !handle && dlopen(CPU_LIBUNWIND_FILE, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? handle : dlopen(CPU_LIBUNWIND_FILE, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

static int fill(struct libunwind *library, const unw_accessors_t *accessors)
{
    __typeof__(unw_create_addr_space) *create_space;
    bool is_hosts_too;
    void *handle = open_library(&is_hosts_too);
    struct link_map *module;
    bool is_complete =
        handle && FIND(handle, create_space, unw_create_addr_space) &&
        FIND(handle, library->get_accessors, unw_get_accessors) &&
        FIND(handle, library->destroy_space, unw_destroy_addr_space) &&
        FIND(handle, library->init_remote, unw_init_remote) &&
        FIND(handle, library->reg_states_iterate, unw_reg_states_iterate) &&
        FIND(handle, library->apply_reg_state, unw_apply_reg_state) &&
        FIND(handle, library->get_reg, unw_get_reg) &&
        FIND(handle, library->get_save_loc, unw_get_save_loc) &&
        FIND(handle, library->is_signal_frame, unw_is_signal_frame) &&
        FIND(handle, library->search_unwind_table, UNW_OBJ(dwarf_search_unwind_table)) &&
        dlinfo(handle, RTLD_DI_LINKMAP, &module) == 0;
    if (!is_complete) {
        return explain_failure(dlerror());
    }
    WITH_ROOM(unw_accessors_t) copy = {.value = *accessors};
    library->path = module->l_name;
    library->space = create_space(&copy.value, 0);
    library->trial_space = create_space(&copy.value, 0);
    if (is_hosts_too && library->space) {
        library->get_accessors(library->space); /* so that it opens its pipe in the host's table */
    }
    return library->space && library->trial_space
               ? 0
               : failure(ENOMEM, "there is no memory to set up libunwind");
}

const struct libunwind *libunwind_load(const unw_accessors_t *accessors)
{
    /* Pairs with the exchange below. */
    const struct libunwind *first = atomic_load_explicit(&loaded, memory_order_acquire);
    if (first) {
        return first;
    }
    struct libunwind *library = calloc(1, sizeof *library);
    if (!library) {
        errno = -failure(ENOMEM, "there is no memory to set up libunwind");
        return NULL;
    }
    int result = fill(library, accessors);
    if (result != 0) {
        free(library);
        errno = -result;
        return NULL;
    }
    if (!atomic_compare_exchange_strong(&loaded, &first, library)) {
        library->destroy_space(library->space);
        library->destroy_space(library->trial_space);
        free(library);
        return first;
    }
    return library;
}

void libunwind_forget(void)
{
    atomic_store_explicit(&loaded, NULL, memory_order_relaxed); /* there is only one thread */
}
