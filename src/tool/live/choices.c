#include "live/choices.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const view_names[TOP_VIEWS] = {"flat", "tree", "threads"};
const char *const order_names[TOP_VIEWS][TOP_ORDERS] = {
    {"own", "total", "name"},
    {"total", "own", "name"},
    {"stall", "tid", "name"},
};
const char *const filter_names[TOP_FILTERS] = {"thread", "region", "label", "search"};

static bool matches(const char *pattern, const char *text)
{
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

static bool takes_thread(const char *pattern, const struct prof_thread_info *thread)
{
    char tid[16];
    snprintf(tid, sizeof tid, "%" PRIu32, thread->tid);
    return strcmp(pattern, tid) == 0 || matches(pattern, thread->name);
}

static bool takes_regions(const char *pattern, const struct prof_tags *tags)
{
    for (uint32_t i = 0; i < tags->region_count; i++) {
        if (matches(pattern, tags->regions[i])) {
            return true;
        }
    }
    return false;
}

static bool takes_labels(const char *pattern, const struct prof_tags *tags)
{
    for (uint32_t i = 0; i < tags->label_count; i++) {
        char pair[2 * FILTER_SIZE];
        snprintf(pair, sizeof pair, "%s=%s", tags->labels[i].key, tags->labels[i].value);
        if (matches(pattern, strchr(pattern, '=') ? pair : tags->labels[i].key)) {
            return true;
        }
    }
    return false;
}

bool choices_take(const struct choices *choices, const struct prof_thread_info *thread,
                  const struct prof_tags *tags)
{
    const char *by_thread = choices->filters[BY_THREAD];
    const char *by_region = choices->filters[BY_REGION];
    const char *by_label = choices->filters[BY_LABEL];
    return (!by_thread[0] || takes_thread(by_thread, thread)) &&
           (!by_region[0] || takes_regions(by_region, tags)) &&
           (!by_label[0] || takes_labels(by_label, tags));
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
