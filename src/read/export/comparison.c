#include "export/comparison.h"

#include "base/pool.h"

#include <math.h>

/* The chance that sampling alone makes any one of a comparison's changes look significant. */
static const double FALSE_ALARM_RATE = 0.05;

static uint32_t place_by_name(struct table *places, const struct prof_frame *frame)
{
    return table_add_text(places, frame->function->name);
}

/* Samples are taken as a Poisson process, so each adds its weight squared. A wait or a loss is
 * measured in one piece, and is trusted as far as samples over the same time would be. */
static double variance_of(const struct prof_event *event)
{
    double weight = (double)event->weight_ns;
    if (event->type == PROF_EVENT_SAMPLE) {
        return weight * weight;
    }
    return weight * (double)sampling_period_ns(event->recording);
}

static void note_new_functions(struct comparison *comparison, const struct prof_stack *stack)
{
    struct table *places = &comparison->tree.places;
    comparison->functions = pool_reserve(comparison->functions, &comparison->function_capacity,
                                         places->count, sizeof *comparison->functions);
    for (; stack; stack = stack->caller) {
        struct function_change *entry = &comparison->functions[place_by_name(places, stack->frame)];
        if (!entry->function) {
            entry->function = stack->frame->function;
        }
    }
}

static void make_room_for_nodes(struct comparison *comparison)
{
    comparison->nodes = pool_reserve(comparison->nodes, &comparison->node_capacity,
                                     comparison->tree.nodes.count, sizeof *comparison->nodes);
}

static int add_run(struct comparison *comparison, struct export_source *source, enum run run)
{
    stack_tree_change_reader(&comparison->tree);
    for (const struct prof_event *event; (event = source_next(source));) {
        if (event->weight_ns == 0) {
            continue;
        }
        uint32_t known_functions = comparison->tree.places.count;
        uint32_t node = stack_tree_add(&comparison->tree, event->stack);
        if (comparison->tree.places.count > known_functions) {
            note_new_functions(comparison, event->stack);
        }
        make_room_for_nodes(comparison);
        comparison->nodes[node].ns[run] += event->weight_ns;
        comparison->nodes[node].variance += variance_of(event);
    }
    return source->error;
}

static void add_change(struct change *sum, const struct change *part)
{
    sum->ns[RUN_BEFORE] += part->ns[RUN_BEFORE];
    sum->ns[RUN_AFTER] += part->ns[RUN_AFTER];
    sum->variance += part->variance;
}

static void add_up_functions(struct comparison *comparison)
{
    const struct stack_tree *tree = &comparison->tree;
    /* A recursive function takes each stack's time once. */
    uint32_t *last_leaf = pool_alloc(tree->places.count, sizeof *last_leaf);
    for (uint32_t leaf = 1; leaf < tree->nodes.count; leaf++) {
        const struct change *own = &comparison->nodes[leaf];
        if (own->variance == 0) {
            continue;
        }
        add_change(&comparison->whole, own);
        add_change(&comparison->functions[stack_tree_node(tree, leaf).place].own, own);
        for (uint32_t number = leaf; number != 0;) {
            struct stack_node node = stack_tree_node(tree, number);
            if (last_leaf[node.place] != leaf) {
                last_leaf[node.place] = leaf;
                add_change(&comparison->functions[node.place].total, own);
            }
            number = node.parent;
        }
    }
}

/* If nothing changed, each sample was as likely to be in either run, and Hoeffding's inequality
 * bounds the chance of a change over z standard errors by 2 exp(-z^2 / 2), however few the samples.
 * The allowed chance is shared among all the changes that are looked at. */
static double choose_sigmas(uint32_t function_count)
{
    double change_count = 2.0 * function_count + 1;
    return sqrt(2 * log(2 * change_count / FALSE_ALARM_RATE));
}

int comparison_load(struct comparison *comparison, struct export_source sources[RUN_COUNT])
{
    *comparison = (struct comparison){0};
    stack_tree_init(&comparison->tree, place_by_name);
    make_room_for_nodes(comparison);
    int error = add_run(comparison, &sources[RUN_BEFORE], RUN_BEFORE);
    if (error == 0) {
        error = add_run(comparison, &sources[RUN_AFTER], RUN_AFTER);
    }
    if (error == 0) {
        add_up_functions(comparison);
        comparison->sigmas = choose_sigmas(comparison->tree.places.count);
    }
    return error;
}

double change_ns(const struct change *change)
{
    return (double)change->ns[RUN_AFTER] - (double)change->ns[RUN_BEFORE];
}

double change_error_ns(const struct comparison *comparison, const struct change *change)
{
    return comparison->sigmas * sqrt(change->variance);
}

bool change_is_significant(const struct comparison *comparison, const struct change *change)
{
    return fabs(change_ns(change)) > change_error_ns(comparison, change);
}
