#include "stacks/blocked_leaf.h"

/* The return address is always on the stack here, so a broken walk has some other cause. */
enum walk_end walk_from_blocked_leaf(struct walk *walk, const struct stack_window *window,
                                     struct code_view *view)
{
    (void)walk;
    (void)window;
    (void)view;
    return WALK_BROKEN;
}
