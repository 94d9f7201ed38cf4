/* libunwind, loaded into a namespace of its own. Linking to it would put its own versions of the
 * exception routines and of backtrace() in front of the host's. Even with RTLD_LOCAL, a plugin that
 * brings its own liblzma would get libunwind's instead.
 *
 * The loader may find any version, whichever headers we were built with. Versions add to the ends
 * of structs under one soname, so each that libunwind reads or writes is given room. */
#ifndef PROF_UNWIND_LIBUNWIND_H
#define PROF_UNWIND_LIBUNWIND_H

#include <libunwind.h>
#include <stdbool.h>

#define WITH_ROOM(type)                                                                            \
    struct {                                                                                       \
        type value;                                                                                \
        char room[sizeof(type) + 128];                                                             \
    }

/* How unw_proc_info_t.unwind_info starts; libunwind calls it dwarf_cie_info. */
struct libunwind_entry {
    unw_word_t common_start;
    unw_word_t common_end;
    unw_word_t start; /* of the function's own unwind instructions */
    unw_word_t end;
};

struct libunwind {
    const char *path;
    unw_addr_space_t space;
    unw_addr_space_t trial_space; /* for table_search_works */
    __typeof__(unw_get_accessors) *get_accessors;
    __typeof__(unw_destroy_addr_space) *destroy_space;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_reg_states_iterate) *reg_states_iterate;
    __typeof__(unw_apply_reg_state) *apply_reg_state;
    __typeof__(unw_get_reg) *get_reg;
    __typeof__(unw_get_save_loc) *get_save_loc;
    __typeof__(unw_is_signal_frame) *is_signal_frame;
    int (*search_unwind_table)(unw_addr_space_t space, unw_word_t address, void *table,
                               unw_proc_info_t *info, int needs_unwind_info, void *argument);
};

/* Loads it for good, with an address space on these accessors; a later call gives the same. Returns
 * NULL after a failure(), whose code is in errno. This takes the loader's lock, so the caller must
 * hold none of ours. */
const struct libunwind *libunwind_load(const unw_accessors_t *accessors);

/* For a forked child whose copy may be locked for ever. */
void libunwind_forget(void);

#endif
