#include "live/choices.h"

#include "text/match.h"

#include <string.h>

const char *const view_names[TOP_VIEWS] = {"flat", "tree", "threads", "regions"};
const char *const order_names[TOP_VIEWS][TOP_ORDERS] = {
    {"own", "total", "name"},
    {"total", "own", "name"},
    {"stall", "tid", "name"},
    {"total", "99th", "name"},
};
const char *const split_names[TOP_SPLITS] = {NULL,   "program", "thread", "module",
                                             "mode", "state",   "region"};
const char *const filter_names[TOP_FILTERS] = {"thread", "region", "label", "search"};

const char *choices_split(const struct choices *choices)
{
    return choices->view == TOP_FLAT ? split_names[choices->split] : NULL;
}

bool choices_take(const struct choices *choices, const struct prof_thread_info *thread,
                  const struct prof_tags *tags)
{
    const char *by_thread = choices->filters[BY_THREAD];
    const char *by_region = choices->filters[BY_REGION];
    const char *by_label = choices->filters[BY_LABEL];
    bool has_region = !by_region[0];
    for (uint32_t i = 0; !has_region && i < tags->region_count; i++) {
        has_region = name_matches(by_region, tags->regions[i]);
    }
    bool has_label = !by_label[0];
    for (uint32_t i = 0; !has_label && i < tags->label_count; i++) {
        has_label = label_matches(by_label, tags->labels[i].key, tags->labels[i].value);
    }
    return has_region && has_label &&
           (!by_thread[0] ||
            (thread->tid && name_or_number_matches(by_thread, thread->name, thread->tid)));
}

bool choices_find(const struct choices *choices, const char *text)
{
    return strcasestr(text, choices->filters[BY_SEARCH]) != NULL;
}

bool choices_find_in_stack(const struct choices *choices, const struct prof_stack *stack)
{
    while (stack && !choices_find(choices, stack->frame->function->name)) {
        stack = stack->caller;
    }
    return stack != NULL;
}
