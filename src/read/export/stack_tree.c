#include "export/stack_tree.h"

#include "base/pool.h"

uint32_t place_by_frame(struct table *places, const struct prof_frame *frame)
{
    return table_add_pointer(places, frame);
}

uint32_t place_by_function(struct table *places, const struct prof_frame *frame)
{
    return table_add_pointer(places, frame->function);
}

uint32_t place_by_site(struct table *places, const struct prof_frame *frame)
{
    static const char no_file[] = "";
    bool is_known = frame->line > 0 && frame->file[0];
    struct site site = {frame->function, is_known ? frame->file : no_file,
                        is_known ? frame->line : 0};
    return table_add(places, &site, sizeof site);
}

void stack_tree_init(struct stack_tree *tree, place_of_frame *place_of)
{
    *tree = (struct stack_tree){.place_of = place_of};
    struct stack_node root = {.place = UINT32_MAX};
    table_add(&tree->nodes, &root, sizeof root);
}

void stack_tree_change_reader(struct stack_tree *tree)
{
    pool_free(tree->node_of_stack);
    tree->node_of_stack = NULL;
    tree->stack_capacity = 0;
}

uint32_t stack_tree_add(struct stack_tree *tree, const struct prof_stack *stack)
{
    tree->node_of_stack = pool_reserve(tree->node_of_stack, &tree->stack_capacity,
                                       (size_t)stack->id + 1, sizeof *tree->node_of_stack);
    tree->pending =
        pool_reserve(tree->pending, &tree->pending_capacity, stack->depth, sizeof(void *));

    size_t pending_count = 0;
    for (; stack && tree->node_of_stack[stack->id] == 0; stack = stack->caller) {
        tree->pending[pending_count++] = stack;
    }
    uint32_t number = stack ? tree->node_of_stack[stack->id] : 0;
    while (pending_count > 0) {
        stack = tree->pending[--pending_count];
        struct stack_node node = {number, tree->place_of(&tree->places, stack->frame)};
        number = table_add(&tree->nodes, &node, sizeof node);
        tree->node_of_stack[stack->id] = number;
    }
    return number;
}
