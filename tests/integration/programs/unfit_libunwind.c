/* A library with libunwind's name and symbols, which finds no unwind data. All else aborts. */
#include <libunwind.h>
#include <stdlib.h>

static unw_accessors_t accessors;

unw_addr_space_t unw_create_addr_space(unw_accessors_t *given, int byte_order)
{
    (void)given;
    (void)byte_order;
    return (unw_addr_space_t)&accessors;
}

unw_accessors_t *unw_get_accessors(unw_addr_space_t space)
{
    return (unw_accessors_t *)space;
}

int UNW_OBJ(dwarf_search_unwind_table)(void)
{
    return -UNW_EINVAL;
}

#define QUOTED(name) #name
#define ABORTS(stub, name)                                                                         \
    void stub(void) __asm__(QUOTED(name));                                                         \
    void stub(void)                                                                                \
    {                                                                                              \
        abort();                                                                                   \
    }

ABORTS(destroy, unw_destroy_addr_space)
ABORTS(init, unw_init_remote)
ABORTS(iterate, unw_reg_states_iterate)
ABORTS(apply, unw_apply_reg_state)
ABORTS(get_register, unw_get_reg)
ABORTS(get_place, unw_get_save_loc)
ABORTS(is_signal_frame, unw_is_signal_frame)
