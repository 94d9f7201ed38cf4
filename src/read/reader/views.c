/* Builds a profile's views. Nothing here recurses, since stacks can be thousands deep. */
#include "base/compare.h"
#include "reader/profile.h"
#include "reader/report.h"

#include <string.h>

/* What a node stands for: a function, or one of its lines. */
struct place {
    const struct prof_function *function;
    const char *file;
    uint32_t line;
    uint32_t id;
};

struct node {
    struct prof_node shown;
    struct node *parent;
    uint32_t index;
    uint32_t place_id;
    uint32_t open_count; /* in a flat view: how often it is on the path being walked */
    const struct prof_stack *last_leaf; /* in an inverted one: so that a stack counts once */
};

struct tree {
    struct arena *arena;
    struct list nodes;          /* the root first, and parents before their children */
    struct number_map children; /* by the parent's index and the place's id */
};

static struct node *add_node(struct tree *tree, struct node *parent, const struct place *place)
{
    struct node *node = arena_alloc(tree->arena, sizeof *node);
    if (!node || !list_push(&tree->nodes, node)) {
        return NULL;
    }
    node->shown.function = place->function;
    node->shown.file = place->file;
    node->shown.line = place->line;
    node->shown.depth = parent ? parent->shown.depth + 1 : 0;
    node->shown.parent = parent ? &parent->shown : NULL;
    node->parent = parent;
    node->index = (uint32_t)(tree->nodes.count - 1);
    node->place_id = place->id;
    return node;
}

static struct node *tree_begin(struct tree *tree, struct arena *arena)
{
    *tree = (struct tree){.arena = arena};
    return add_node(tree, NULL, &(struct place){.file = ""});
}

static void tree_clear(struct tree *tree)
{
    list_clear(&tree->nodes);
    number_map_clear(&tree->children);
}

static struct node *child_of(struct tree *tree, struct node *parent, const struct place *place)
{
    uint64_t key = (uint64_t)parent->index << 32 | place->id;
    struct node *child = pointer_map_get(&tree->children, key);
    if (child) {
        return child;
    }
    child = add_node(tree, parent, place);
    return child && pointer_map_put(&tree->children, key, child) ? child : NULL;
}

static struct place function_place(const struct prof_frame *frame)
{
    return (struct place){.function = frame->function, .file = "", .id = frame->function->id};
}

static int compare_by_total(const void *left, const void *right)
{
    const struct node *a = *(void *const *)left;
    const struct node *b = *(void *const *)right;
    int order = COMPARE(b->shown.total_ns, a->shown.total_ns);
    return order ? order
                 : then_by(
                       strcmp(a->shown.function->name, b->shown.function->name),
                       then_by(COMPARE(a->shown.line, b->shown.line), COMPARE(a->index, b->index)));
}

static int compare_by_self(const void *left, const void *right)
{
    const struct node *a = *(void *const *)left;
    const struct node *b = *(void *const *)right;
    int order = COMPARE(b->shown.self_ns, a->shown.self_ns);
    return order ? order : compare_by_total(left, right);
}

/* Links each node to its parent and siblings, in the order of `compare`, which may be NULL. */
static void tree_link(struct tree *tree, int (*compare)(const void *, const void *))
{
    struct list below_root = {tree->nodes.items + 1, tree->nodes.count - 1, 0};
    if (compare) {
        list_sort(&below_root, compare);
    }
    for (size_t i = below_root.count; i-- > 0;) {
        struct node *node = below_root.items[i];
        node->shown.next = node->parent->shown.first_child;
        node->parent->shown.first_child = &node->shown;
    }
}

/* What building a call tree needs besides the tree. */
struct call_tree_builder {
    struct tree *tree;
    bool is_by_line;
    struct arena arena;
    struct intern_table lines;
    struct number_map nodes_by_stack;
    const struct prof_stack **path;
    size_t path_capacity;
};

static bool find_place(struct call_tree_builder *builder, const struct prof_frame *frame,
                       struct place *place)
{
    *place = function_place(frame);
    if (!builder->is_by_line) {
        return true;
    }
    uint64_t key[] = {frame->function->id, (uintptr_t)frame->file, frame->line};
    bool is_new;
    uint32_t *id = intern(&builder->lines, &builder->arena, key, sizeof key, sizeof *id, &is_new);
    if (is_new) {
        *id = intern_newest_id(&builder->lines);
    }
    *place = (struct place){frame->function, frame->file, frame->line, id ? *id : 0};
    return id != NULL;
}

static struct node *node_of_stack(struct call_tree_builder *builder, const struct prof_stack *stack)
{
    if (stack->depth > builder->path_capacity) {
        builder->path_capacity = 2 * (size_t)stack->depth;
        builder->path = arena_alloc(&builder->arena, builder->path_capacity * sizeof(void *));
    }
    if (!builder->path) {
        return NULL;
    }
    size_t count = 0;
    struct node *node = NULL;
    for (; stack && !(node = pointer_map_get(&builder->nodes_by_stack, stack->id));
         stack = stack->caller) {
        builder->path[count++] = stack;
    }
    node = node ? node : builder->tree->nodes.items[0];
    while (count-- > 0) {
        struct place place;
        if (!find_place(builder, builder->path[count]->frame, &place) ||
            !(node = child_of(builder->tree, node, &place)) ||
            !pointer_map_put(&builder->nodes_by_stack, builder->path[count]->id, node)) {
            return NULL;
        }
    }
    return node;
}

static bool fill_call_tree(const prof_profile *profile, struct tree *tree, bool is_by_line)
{
    struct call_tree_builder builder = {.tree = tree, .is_by_line = is_by_line};
    bool is_good = true;
    for (size_t i = 0; is_good && i < profile->stacks.count; i++) {
        uint64_t ns;
        const struct prof_stack *sampled = prof_profile_stack(profile, i, &ns);
        struct node *node = node_of_stack(&builder, sampled);
        is_good = node != NULL;
        if (is_good) {
            node->shown.self_ns += ns;
            node->shown.total_ns += ns;
            node->shown.self_variance += profile_variance(profile, sampled);
            node->shown.total_variance = node->shown.self_variance;
        }
    }
    for (size_t i = tree->nodes.count; i-- > 1;) {
        struct node *node = tree->nodes.items[i];
        node->parent->shown.total_ns += node->shown.total_ns;
        node->parent->shown.total_variance += node->shown.total_variance;
    }
    arena_clear(&builder.arena);
    intern_clear(&builder.lines);
    number_map_clear(&builder.nodes_by_stack);
    return is_good;
}

static struct node *row_of(struct tree *flat, const struct prof_node *call)
{
    const struct node *node = (const struct node *)call;
    struct place place = {call->function, call->file, call->line, node->place_id};
    return child_of(flat, flat->nodes.items[0], &place);
}

/* A place's total is that of its outermost calls, so that recursion counts once. */
static bool flatten(const struct prof_node *root, struct tree *flat)
{
    for (const struct prof_node *call = root->first_child; call;) {
        struct node *row = row_of(flat, call);
        if (!row) {
            return false;
        }
        row->shown.self_ns += call->self_ns;
        row->shown.self_variance += call->self_variance;
        row->shown.total_variance += row->open_count == 0 ? call->total_variance : 0;
        row->shown.total_ns += row->open_count++ == 0 ? call->total_ns : 0;
        const struct prof_node *next = prof_node_after(call, true);
        for (uint32_t depth = next ? next->depth : 1; call->depth >= depth; call = call->parent) {
            row = row_of(flat, call);
            if (!row) {
                return false;
            }
            row->open_count--;
        }
        call = next;
    }
    return true;
}

static bool fill_flat(const prof_profile *profile, struct tree *flat, bool is_by_line)
{
    struct arena arena = {0};
    struct tree calls;
    const struct node *root = tree_begin(&calls, &arena);
    bool is_good = root && fill_call_tree(profile, &calls, is_by_line);
    if (is_good) {
        tree_link(&calls, NULL);
        ((struct node *)flat->nodes.items[0])->shown.total_ns = root->shown.total_ns;
        ((struct node *)flat->nodes.items[0])->shown.total_variance = root->shown.total_variance;
        is_good = flatten(&root->shown, flat);
    }
    tree_clear(&calls);
    arena_clear(&arena);
    return is_good;
}

/* Adds the calls from `stack` outwards, up to the next call of `last`, which may be NULL. */
static bool add_callers(struct tree *tree, const struct prof_stack *leaf, uint64_t ns,
                        double variance, const struct prof_stack *stack,
                        const struct prof_function *last)
{
    struct node *root = tree->nodes.items[0];
    for (struct node *node = root; stack; stack = stack->caller) {
        struct place place = function_place(stack->frame);
        node = child_of(tree, node, &place);
        if (!node) {
            return false;
        }
        if (node->last_leaf != leaf) {
            node->last_leaf = leaf;
            node->shown.total_ns += ns;
            node->shown.total_variance += variance;
            if (node->parent == root && place.function == leaf->frame->function) {
                node->shown.self_ns += ns;
                node->shown.self_variance += variance;
            }
        }
        if (node->parent != root && place.function == last) {
            break;
        }
    }
    return true;
}

static bool is_entry_into(const struct prof_stack *stack, const struct prof_function *function)
{
    return stack->frame->function == function &&
           (!stack->caller || stack->caller->frame->function != function);
}

/* With a function, only its stacks count, from each call of it by another function outwards. */
static bool fill_inverted(const prof_profile *profile, struct tree *tree,
                          const struct prof_function *function)
{
    struct node *root = tree->nodes.items[0];
    for (size_t i = 0; i < profile->stacks.count; i++) {
        uint64_t ns;
        const struct prof_stack *leaf = prof_profile_stack(profile, i, &ns);
        double variance = profile_variance(profile, leaf);
        root->shown.total_ns += ns;
        root->shown.total_variance += variance;
        for (const struct prof_stack *stack = leaf; stack;
             stack = function ? stack->caller : NULL) {
            bool is_start = !function || is_entry_into(stack, function);
            if (is_start && !add_callers(tree, leaf, ns, variance, stack, function)) {
                return false;
            }
        }
    }
    return true;
}

static int build_view(prof_profile *profile, enum prof_view view,
                      const struct prof_function *function, const struct prof_node **out)
{
    struct tree tree;
    const struct node *root = tree_begin(&tree, &profile->view_arena);
    bool is_flat = view == PROF_VIEW_FLAT || view == PROF_VIEW_LINES;
    bool is_good = root != NULL;
    if (is_good && is_flat) {
        is_good = fill_flat(profile, &tree, view == PROF_VIEW_LINES);
    } else if (is_good) {
        is_good = view == PROF_VIEW_TREE ? fill_call_tree(profile, &tree, false)
                                         : fill_inverted(profile, &tree, function);
    }
    if (is_good) {
        tree_link(&tree, is_flat ? compare_by_self : compare_by_total);
    }
    tree_clear(&tree);
    *out = is_good ? &root->shown : NULL;
    return is_good ? 0 : fail_no_memory();
}

int prof_profile_view(prof_profile *profile, enum prof_view view, const struct prof_node **root)
{
    KEEP_ERRNO;
    if (!profile || !root) {
        return fail_null(__func__);
    }
    if ((unsigned)view >= VIEW_COUNT) {
        return fail_because(EINVAL, "there is no view %d", (int)view);
    }
    int error = profile->views[view] ? 0 : build_view(profile, view, NULL, &profile->views[view]);
    *root = profile->views[view];
    return error;
}

int prof_profile_callers(prof_profile *profile, const struct prof_function *function,
                         const struct prof_node **root)
{
    KEEP_ERRNO;
    if (!profile || !function || !root) {
        return fail_null(__func__);
    }
    return build_view(profile, PROF_VIEW_INVERTED, function, root);
}

const struct prof_node *prof_node_after(const struct prof_node *node, bool descend)
{
    if (descend && node->first_child) {
        return node->first_child;
    }
    while (node && !node->next) {
        node = node->parent;
    }
    return node ? node->next : NULL;
}
