#include "live/rows.h"

#include "base/compare.h"
#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { TINY_PART = 100, ROWS_PER_GROUP = 5 };

enum branch_state { BRANCH_UNDECIDED, BRANCH_OPEN, BRANCH_CLOSED };

struct branch {
    uint64_t key;
    enum branch_state state;
};

static int compare_own(const void *left_row, const void *right_row)
{
    const struct prof_node *left = ((const struct top_row *)left_row)->node;
    const struct prof_node *right = ((const struct top_row *)right_row)->node;
    return then_by(
        then_by(COMPARE(right->self_ns, left->self_ns), COMPARE(right->total_ns, left->total_ns)),
        strcmp(left->function->name, right->function->name));
}

static int compare_total(const void *left, const void *right)
{
    int order = COMPARE(((const struct top_row *)right)->node->total_ns,
                        ((const struct top_row *)left)->node->total_ns);
    return order ? order : compare_own(left, right);
}

static int compare_function_names(const void *left, const void *right)
{
    int order = strcmp(((const struct top_row *)left)->node->function->name,
                       ((const struct top_row *)right)->node->function->name);
    return order ? order : compare_own(left, right);
}

static const struct thread_state *state_of(const void *row)
{
    return &((const struct top_row *)row)->thread->state;
}

static int compare_tids(const void *left, const void *right)
{
    return COMPARE(state_of(left)->thread->tid, state_of(right)->thread->tid);
}

static int compare_thread_names(const void *left, const void *right)
{
    int order = strverscmp(state_of(left)->thread->name, state_of(right)->thread->name);
    return order ? order : compare_tids(left, right);
}

static uint64_t stalled_ns(const struct thread_state *state)
{
    int64_t length_ns = state->end_ns - state->start_ns;
    return state->kind >= STATE_BLOCKED && length_ns >= STALL_NS ? (uint64_t)length_ns : 0;
}

bool state_is_alarming(const struct thread_state *state)
{
    return state->kind == STATE_DEADLOCKED || (state->kind > STATE_BLOCKED && stalled_ns(state));
}

/* Threads that move keep their order, or the list would be in turmoil. Of the blocked ones the
 * latest comes first: those that have been blocked longest are mostly idle. */
int compare_stalls_of_rows(const void *left_row, const void *right_row)
{
    const struct thread_state *left = state_of(left_row);
    const struct thread_state *right = state_of(right_row);
    int order = state_is_alarming(right) - state_is_alarming(left);
    if (!order && state_is_alarming(left)) {
        order = then_by(COMPARE(right->kind, left->kind),
                        COMPARE(stalled_ns(right) / STALL_NS, stalled_ns(left) / STALL_NS));
    } else if (!order) {
        order = then_by(COMPARE(!stalled_ns(left), !stalled_ns(right)),
                        COMPARE(stalled_ns(left), stalled_ns(right)));
    }
    return order ? order : compare_tids(left_row, right_row);
}

static const struct region_row *region_of(const void *row)
{
    return ((const struct top_row *)row)->region;
}

static int compare_region_names(const void *left, const void *right)
{
    return then_by(strcmp(region_of(left)->name, region_of(right)->name),
                   COMPARE(row_number(region_of(left)), row_number(region_of(right))));
}

static int compare_region_totals(const void *left, const void *right)
{
    return then_by(COMPARE(region_of(right)->counted.total_ns, region_of(left)->counted.total_ns),
                   compare_region_names(left, right));
}

static int compare_region_tails(const void *left, const void *right)
{
    return then_by(COMPARE(figures_percentile_ns(&region_of(right)->counted, 99),
                           figures_percentile_ns(&region_of(left)->counted, 99)),
                   compare_region_names(left, right));
}

static void sort_rows(struct top_row *list, size_t count, const struct choices *choices)
{
    static int (*const comparisons[TOP_VIEWS][TOP_ORDERS])(const void *, const void *) = {
        {compare_own, compare_total, compare_function_names},
        {compare_total, compare_own, compare_function_names},
        {compare_stalls_of_rows, compare_tids, compare_thread_names},
        {compare_region_totals, compare_region_tails, compare_region_names},
    };
    if (count) {
        qsort(list, count, sizeof *list,
              comparisons[choices->view][choices->orders[choices->view]]);
    }
}

static void add_row(struct top_rows *rows, struct top_row row)
{
    rows->list = pool_reserve(rows->list, &rows->capacity, rows->count + 1, sizeof row);
    rows->list[rows->count++] = row;
}

static void add_threads(struct top_rows *rows, const struct snapshot *snapshot,
                        const struct choices *choices)
{
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct thread_state *state = &snapshot->threads[i].state;
        if (choices_take(choices, state->thread, state->tags) &&
            (choices_find(choices, state->thread->name) ||
             choices_find_in_stack(choices, state->stack))) {
            uint64_t key = hash_number(state->thread->process_key + state->thread->tid);
            add_row(rows, (struct top_row){.key = key, .thread = &snapshot->threads[i]});
        }
    }
    sort_rows(rows->list, rows->count, choices);
}

static void add_regions(struct top_rows *rows, const struct snapshot *snapshot,
                        const struct choices *choices)
{
    const struct pass_snapshot *passes = &snapshot->passes;
    for (size_t i = 0; i < passes->count; i++) {
        const struct pass_sum *sum = &passes->sums[i];
        if (choices_take(choices, sum->thread, sum->tags)) {
            figures_add(&region_table_row(&rows->regions, sum->tags)->counted,
                        choices->is_cumulative ? &sum->total : &sum->recent);
        }
    }
    for (uint32_t i = 0; i < rows->regions.rows.count; i++) {
        const struct region_row *region = rows->regions.rows.rows[i];
        uint64_t key = hash_bytes(0, region->name, strlen(region->name));
        for (const struct region_row *each = region->parent; each; each = each->parent) {
            key = hash_bytes(key, each->name, strlen(each->name));
        }
        if (region->counted.count && choices_find(choices, region->name)) {
            add_row(rows, (struct top_row){.key = key, .region = region});
        }
    }
    sort_rows(rows->list, rows->count, choices);
    bool is_all = choices->is_cumulative || passes->since_ns < snapshot->first_ns;
    int64_t period_ns = passes->until_ns - (is_all ? snapshot->first_ns : passes->since_ns);
    rows->regions_period_ns = period_ns > 0 ? (uint64_t)period_ns : 1;
}

static uint64_t key_of(uint64_t parent_key, const struct prof_function *function)
{
    const char *module = function->module ? function->module->name : function->file;
    return hash_bytes(hash_bytes(parent_key, module, strlen(module)), function->name,
                      strlen(function->name));
}

static struct branch *branch_of(struct top_rows *rows, uint64_t key)
{
    return table_row(&rows->branches, &key, sizeof key, sizeof(struct branch));
}

void top_rows_set_open(struct top_rows *rows, uint64_t key, bool is_open)
{
    branch_of(rows, key)->state = is_open ? BRANCH_OPEN : BRANCH_CLOSED;
}

static bool leads_to_search(const struct prof_node *node, const struct choices *choices)
{
    const struct prof_node *below = node->first_child;
    for (; below && below->depth > node->depth; below = prof_node_after(below, true)) {
        if (choices_find(choices, below->function->name)) {
            return true;
        }
    }
    return false;
}

/* A function that only calls one other starts open, so that the way to main costs no key. */
static bool is_open(struct top_rows *rows, const struct top_row *row, const struct choices *choices)
{
    const struct prof_node *node = row->node;
    if (!node->first_child) {
        return false;
    }
    if (choices->filters[BY_SEARCH][0] && leads_to_search(node, choices)) {
        return true;
    }
    if (rows->opens_all) {
        return node->total_ns >= rows->root->total_ns / TINY_PART;
    }
    struct branch *branch = branch_of(rows, row->key);
    if (branch->state == BRANCH_UNDECIDED) {
        bool only_calls =
            node->first_child->total_ns >= node->total_ns - node->total_ns / TINY_PART;
        branch->state = only_calls ? BRANCH_OPEN : BRANCH_CLOSED;
    }
    return branch->state == BRANCH_OPEN;
}

/* Pushes the children on a stack of rows, so that the first in order is on top. */
static void push_children(struct top_rows *stack, const struct top_row *parent,
                          const struct choices *choices)
{
    size_t first = stack->count;
    for (const struct prof_node *node = parent->node->first_child; node; node = node->next) {
        if (choices->view == TOP_TREE || choices_find(choices, node->function->name)) {
            add_row(stack,
                    (struct top_row){.key = key_of(parent->key, node->function), .node = node});
        }
    }
    if (stack->count == first) {
        return;
    }
    sort_rows(stack->list + first, stack->count - first, choices);
    for (size_t low = first, high = stack->count - 1; low < high; low++, high--) {
        struct top_row row = stack->list[low];
        stack->list[low] = stack->list[high];
        stack->list[high] = row;
    }
}

static void add_functions(struct top_rows *rows, const struct choices *choices)
{
    struct top_rows stack = {0};
    push_children(&stack, &(struct top_row){.node = rows->root}, choices);
    while (stack.count) {
        struct top_row row = stack.list[--stack.count];
        row.is_open = is_open(rows, &row, choices);
        add_row(rows, row);
        if (row.is_open) {
            push_children(&stack, &row, choices);
        }
    }
    pool_free(stack.list);
}

static void add_groups(struct top_rows *rows, const struct choices *choices)
{
    prof_profile *group;
    for (size_t i = 0; (group = prof_profile_group(rows->profile, i)); i++) {
        const char *name = prof_profile_name(group);
        struct top_row head = {.key = hash_bytes(0, name, strlen(name)), .group = name};
        pool_require(prof_profile_view(group, PROF_VIEW_FLAT, &head.node) == 0);
        add_row(rows, head);
        struct top_rows stack = {0};
        push_children(&stack, &head, choices);
        for (size_t shown = 0; stack.count && shown < ROWS_PER_GROUP;) {
            struct top_row row = stack.list[--stack.count];
            if (row.node->self_ns || choices->orders[TOP_FLAT] != ORDER_FIRST) {
                add_row(rows, row);
                shown++;
            }
        }
        pool_free(stack.list);
    }
}

static void load_profile(struct top_rows *rows, const struct model *model,
                         const struct choices *choices)
{
    bool is_tree = choices->view == TOP_TREE;
    int result = prof_profile_new(model->feed.reader, choices_split(choices), &rows->profile);
    for (size_t i = 0; result == 0 && i < model->snapshot.bucket_count; i++) {
        const struct bucket *bucket = &model->snapshot.buckets[i];
        const struct times *times = choices->is_cumulative || metric_is_level(choices->metric)
                                        ? &bucket->total
                                        : &bucket->recent;
        struct prof_event event = bucket_event(bucket, times, choices->metric == METRIC_WALL);
        if (event.weight_ns && choices_take(choices, bucket->thread, bucket->tags) &&
            (!is_tree || choices_find_in_stack(choices, bucket->stack))) {
            result = prof_profile_add(rows->profile, &event);
        }
    }
    enum prof_view view = is_tree ? PROF_VIEW_TREE : PROF_VIEW_FLAT;
    result = result ? result : prof_profile_view(rows->profile, view, &rows->root);
    pool_require(result == 0);
}

void top_rows_build(struct top_rows *rows, const struct model *model, const struct choices *choices)
{
    prof_profile_free(rows->profile);
    rows->profile = NULL;
    rows->root = NULL;
    rows->count = 0;
    region_table_clear(&rows->regions);
    rows->regions_period_ns = 0;
    /* Elapsed time that leaves out the waits would be false. */
    if (!model->snapshot.last_ns ||
        (choices->metric == METRIC_WALL && !model->snapshot.has_waits)) {
        return;
    }
    if (choices->view == TOP_THREADS) {
        add_threads(rows, &model->snapshot, choices);
    } else if (choices->view == TOP_REGIONS) {
        add_regions(rows, &model->snapshot, choices);
    } else {
        load_profile(rows, model, choices);
        (choices_split(choices) ? add_groups : add_functions)(rows, choices);
    }
}

uint64_t top_rows_open_hot_path(struct top_rows *rows, const struct top_row *from)
{
    const struct prof_node *node = from ? from->node : rows->root;
    uint64_t key = from ? from->key : 0;
    while (node && node->first_child && node->first_child->total_ns > node->self_ns) {
        top_rows_set_open(rows, key, true);
        node = node->first_child;
        key = key_of(key, node->function);
    }
    return key;
}

void top_rows_release(struct top_rows *rows)
{
    prof_profile_free(rows->profile);
    region_table_clear(&rows->regions);
    table_clear(&rows->branches);
    pool_free(rows->list);
    *rows = (struct top_rows){0};
}
