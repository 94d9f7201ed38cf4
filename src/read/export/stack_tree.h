/* Stacks merged into a tree, as finely as a format tells frames apart. */
#ifndef PROF_EXPORT_STACK_TREE_H
#define PROF_EXPORT_STACK_TREE_H

#include "base/table.h"

#include <prof/reader.h>

/* Numbers a frame by adding to `places`. Frames with one number are merged. */
typedef uint32_t place_of_frame(struct table *places, const struct prof_frame *frame);

place_of_frame place_by_frame;    /* places are pointers to frames */
place_of_frame place_by_function; /* places are pointers to functions */
place_of_frame place_by_site;     /* places are of struct site */

/* One line of one function. */
struct site {
    const struct prof_function *function;
    const char *file;
    uint64_t line; /* 0 if unknown */
};

/* Node 0 is the root, and has no place. A parent's number is below its children's. */
struct stack_node {
    uint32_t parent;
    uint32_t place;
};

struct stack_tree {
    struct table nodes;
    struct table places;
    place_of_frame *place_of;
    uint32_t *node_of_stack; /* by the reader's ids; 0 if not yet known */
    size_t stack_capacity;
    const struct prof_stack **pending;
    size_t pending_capacity;
};

void stack_tree_init(struct stack_tree *tree, place_of_frame *place_of);

/* Returns the stack's node. */
uint32_t stack_tree_add(struct stack_tree *tree, const struct prof_stack *stack);

/* Call this before adding the stacks of another reader. */
void stack_tree_change_reader(struct stack_tree *tree);

static inline struct stack_node stack_tree_node(const struct stack_tree *tree, uint32_t number)
{
    return *(const struct stack_node *)tree->nodes.rows[number];
}

#endif
