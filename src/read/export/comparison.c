#include "export/comparison.h"

#include "export/student.h"

#include <math.h>

/* The chance that sampling alone makes any one of a comparison's changes look significant. */
static const double FALSE_ALARM_RATE = 0.05;
/* The same for the spread. These leave a margin, as runs' times are only roughly normal. */
static const double FALSE_ALARM_RATE_OF_WHOLE = 0.01;
static const double FALSE_ALARM_RATE_OF_FUNCTIONS = 0.02;
static const double FEWEST_SIGMAS = 3;
/* How far the totals of two runs of the same work are taken to differ. */
static const double ASSUMED_NOISE = 0.05;

static uint32_t place_by_name(struct table *places, const struct prof_frame *frame)
{
    return table_add_text(places, frame->function->name);
}

/* Samples are taken as a Poisson process, so each adds its weight squared. A wait or a loss is
 * measured in one piece, and is trusted as far as samples over the same time would be. */
static double variance_of(const struct prof_event *event)
{
    double weight = (double)event->weight_ns;
    if (event->bytes) { /* the reader knows; but a variance of 0 would mean no weight here */
        return fmax(event->weight_variance, 1);
    }
    if (event->type == PROF_EVENT_SAMPLE) {
        return weight * weight;
    }
    return weight * (double)sampling_period_ns(event->recording);
}

/* Two views of one process may hold the same block, whose error is then no part of their
 * difference. It takes back what it added the first time. */
static double added_variance(struct comparison *comparison, const struct prof_event *event)
{
    /* A wait for a CPU has the stack of one sample. A run averages that out; a few passes do not.
     */
    if (comparison->is_per_pass && event->type == PROF_EVENT_WAIT &&
        event->code == PROF_WAIT_FOR_CPU) {
        return fmax(variance_of(event), pow((double)event->weight_ns, 2));
    }
    if (event->type != PROF_EVENT_LIVE || comparison_has_spread(comparison)) {
        return variance_of(event);
    }
    uint64_t key[] = {event->recording->process_key, event->number};
    uint32_t known = comparison->blocks.count;
    bool is_new = table_add(&comparison->blocks, key, sizeof key) == known;
    return is_new ? variance_of(event) : 1 - variance_of(event);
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

static int read_run(struct comparison *comparison, struct run *run)
{
    double run_count = (double)comparison->side_counts[run->side];
    stack_tree_change_reader(&comparison->tree);
    for (const struct prof_event *event; (event = source_next(&run->source));) {
        if (event->weight_ns == 0 || (comparison->is_per_pass && !event->recording->has_spans)) {
            continue;
        }
        uint32_t known_functions = comparison->tree.places.count;
        uint32_t node = stack_tree_add(&comparison->tree, event->stack);
        if (comparison->tree.places.count > known_functions) {
            note_new_functions(comparison, event->stack);
        }
        make_room_for_nodes(comparison);
        comparison->nodes[node].run_ns += (double)event->weight_ns;
        comparison->nodes[node].sampling +=
            added_variance(comparison, event) / (run_count * run_count);
        run->has_time = true;
    }
    return run->source.error;
}

typedef void change_adder(struct change *sum, const struct change *leaf);

static void add_run_time(struct change *sum, const struct change *leaf)
{
    sum->run_ns += leaf->run_ns;
}

static void add_sampling(struct change *sum, const struct change *leaf)
{
    sum->sampling += leaf->sampling;
}

/* Adds each stack to the whole and to its functions. A recursive function takes it once. */
static void add_up(struct comparison *comparison, change_adder *add)
{
    const struct stack_tree *tree = &comparison->tree;
    uint32_t *last_leaf = pool_alloc(tree->places.count, sizeof *last_leaf);
    for (uint32_t leaf = 1; leaf < tree->nodes.count; leaf++) {
        const struct change *own = &comparison->nodes[leaf];
        if (own->sampling == 0) {
            continue;
        }
        add(&comparison->whole, own);
        add(&comparison->functions[stack_tree_node(tree, leaf).place].own, own);
        for (uint32_t number = leaf; number != 0;) {
            struct stack_node node = stack_tree_node(tree, number);
            if (last_leaf[node.place] != leaf) {
                last_leaf[node.place] = leaf;
                add(&comparison->functions[node.place].total, own);
                comparison->functions[node.place].has_callees |= number != leaf;
            }
            number = node.parent;
        }
    }
    pool_free(last_leaf);
}

static void end_run(const struct comparison *comparison, struct change *change, enum side side)
{
    change->ns[side] += change->run_ns / (double)comparison->side_counts[side];
    change->run_squares += change->run_ns * change->run_ns;
    change->run_ns = 0;
}

static void add_run(struct comparison *comparison, enum side side)
{
    add_up(comparison, add_run_time);
    end_run(comparison, &comparison->whole, side);
    for (uint32_t i = 0; i < comparison->tree.nodes.count; i++) {
        end_run(comparison, &comparison->nodes[i], side);
    }
    for (uint32_t i = 0; i < comparison->tree.places.count; i++) {
        end_run(comparison, &comparison->functions[i].own, side);
        end_run(comparison, &comparison->functions[i].total, side);
    }
}

/* If nothing changed, each sample was as likely to be in either run, and Hoeffding's inequality
 * bounds the chance of a change over z standard errors by 2 exp(-z^2 / 2), however few the samples.
 * The allowed chance is shared among all the changes that are looked at. */
static void choose_sigmas_by_sampling(struct comparison *comparison)
{
    double change_count = 2.0 * comparison->tree.places.count + 1;
    comparison->sigmas = comparison->whole_sigmas =
        sqrt(2 * log(2 * change_count / FALSE_ALARM_RATE));
}

/* A place with very few samples cannot be significant, and so takes no share of the chance. */
static bool is_testable(const struct change *change)
{
    double ns = change->ns[BEFORE] + change->ns[AFTER];
    return ns > FEWEST_SIGMAS * sqrt(change->sampling);
}

static void choose_sigmas_by_spread(struct comparison *comparison)
{
    double change_count = 1;
    for (uint32_t i = 0; i < comparison->tree.places.count; i++) {
        const struct function_change *entry = &comparison->functions[i];
        change_count +=
            is_testable(&entry->own) + (entry->has_callees && is_testable(&entry->total));
    }
    size_t freedom = comparison->run_count - SIDE_COUNT;
    comparison->whole_sigmas = student_critical_value(freedom, FALSE_ALARM_RATE_OF_WHOLE);
    comparison->sigmas =
        student_critical_value(freedom, FALSE_ALARM_RATE_OF_FUNCTIONS / change_count);
}

int comparison_load(struct comparison *comparison)
{
    stack_tree_init(&comparison->tree, place_by_name);
    make_room_for_nodes(comparison);
    for (size_t i = 0; i < comparison->run_count; i++) {
        comparison->side_counts[comparison->runs[i].side]++;
    }
    for (size_t i = 0; i < comparison->run_count; i++) {
        int error = read_run(comparison, &comparison->runs[i]);
        if (error < 0) {
            return error;
        }
        add_run(comparison, comparison->runs[i].side);
    }
    add_up(comparison, add_sampling);
    (comparison_has_spread(comparison) ? choose_sigmas_by_spread
                                       : choose_sigmas_by_sampling)(comparison);
    return 0;
}

/* With far fewer passes on one side, a function may be missing there by chance. So the variance is
 * at least what it would be if both sides had the rate of the two together. */
static double variance_per_pass(double of_all, double of_slow, double rest_count, double slow_count)
{
    double own = fmax(of_all - of_slow, 0) / pow(rest_count, 2) + of_slow / pow(slow_count, 2);
    return fmax(own, of_all / (rest_count * slow_count));
}

int comparison_load_passes(struct comparison *comparison, pass_counter *count, const void *argument)
{
    struct run *rest = &comparison->runs[BEFORE];
    struct run *slow = &comparison->runs[AFTER];
    stack_tree_init(&comparison->tree, place_by_name);
    make_room_for_nodes(comparison);
    comparison->is_per_pass = true;
    comparison->side_counts[BEFORE] = comparison->side_counts[AFTER] = 1;
    int error = read_run(comparison, slow);

    size_t capacity = 0;
    struct change *of_slow =
        pool_reserve(NULL, &capacity, comparison->tree.nodes.count, sizeof *of_slow);
    for (uint32_t i = 0; i < comparison->tree.nodes.count; i++) {
        of_slow[i] = comparison->nodes[i];
        comparison->nodes[i] = (struct change){0};
    }
    error = error < 0 ? error : read_run(comparison, rest);
    if (error < 0) {
        return error;
    }
    slow->pass_count = count(slow, argument);
    uint64_t all_count = count(rest, argument);
    rest->pass_count = all_count > slow->pass_count ? all_count - slow->pass_count : 0;

    double rest_count = fmax((double)rest->pass_count, 1);
    double slow_count = fmax((double)slow->pass_count, 1);
    of_slow = pool_reserve(of_slow, &capacity, comparison->tree.nodes.count, sizeof *of_slow);
    for (uint32_t i = 0; i < comparison->tree.nodes.count; i++) {
        struct change *node = &comparison->nodes[i];
        node->run_ns = fmax(node->run_ns - of_slow[i].run_ns, 0) / rest_count;
        node->sampling =
            variance_per_pass(node->sampling, of_slow[i].sampling, rest_count, slow_count);
    }
    add_run(comparison, BEFORE);
    for (uint32_t i = 0; i < comparison->tree.nodes.count; i++) {
        comparison->nodes[i].run_ns = of_slow[i].run_ns / slow_count;
    }
    add_run(comparison, AFTER);
    add_up(comparison, add_sampling);
    choose_sigmas_by_sampling(comparison);
    return 0;
}

double change_ns(const struct change *change)
{
    return change->ns[AFTER] - change->ns[BEFORE];
}

/* The variance of the difference if each run is off by one sample. */
static double rounding_variance(const struct comparison *comparison, const struct change *change)
{
    double before = (double)comparison->side_counts[BEFORE];
    double after = (double)comparison->side_counts[AFTER];
    double sample_ns = change->sampling / (change->ns[BEFORE] / before + change->ns[AFTER] / after);
    return sample_ns * sample_ns * (1 / before + 1 / after);
}

double change_variance(const struct comparison *comparison, const struct change *change)
{
    if (!comparison_has_spread(comparison) || !is_testable(change)) {
        return change->sampling;
    }
    double before = (double)comparison->side_counts[BEFORE];
    double after = (double)comparison->side_counts[AFTER];
    double squares = change->run_squares - before * pow(change->ns[BEFORE], 2) -
                     after * pow(change->ns[AFTER], 2);
    double spread = squares / (before + after - SIDE_COUNT) * (1 / before + 1 / after);
    /* Samples come whole, so a few runs may agree exactly by chance. */
    return fmax(spread, fmin(change->sampling, rounding_variance(comparison, change)));
}

double change_error_ns(const struct comparison *comparison, const struct change *change)
{
    double deviation = sqrt(change_variance(comparison, change));
    if (change != &comparison->whole) {
        return fmax(comparison->sigmas, FEWEST_SIGMAS) * deviation;
    }
    double error_ns = comparison->whole_sigmas * deviation;
    if (comparison_has_spread(comparison) || comparison->is_total_sampled || deviation == 0) {
        return error_ns;
    }
    double rounding_ns = sqrt(rounding_variance(comparison, change));
    return fmin(error_ns, fmax(ASSUMED_NOISE * change->ns[BEFORE], rounding_ns));
}

bool change_is_significant(const struct comparison *comparison, const struct change *change)
{
    return fabs(change_ns(change)) > change_error_ns(comparison, change);
}
