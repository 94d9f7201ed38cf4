/* Adds events up by stack and by group. */
#include "reader/profile.h"

#include "reader/reader.h"
#include "reader/totals.h"

#include <string.h>

int prof_profile_new(prof_reader *reader, const char *group_by, prof_profile **out)
{
    KEEP_ERRNO;
    if (!reader || !out) {
        return fail_null(__func__);
    }
    *out = NULL;
    prof_profile *profile = calloc(1, sizeof *profile);
    if (!profile) {
        return fail_no_memory();
    }
    profile->store = store_retain(reader->store);
    profile->name = "";
    int error = grouping_parse(&profile->grouping, group_by);
    if (error < 0) {
        prof_profile_free(profile);
        return error;
    }
    *out = profile;
    return 0;
}

static void clear_stacks(prof_profile *profile)
{
    list_clear(&profile->stacks);
    number_map_clear(&profile->ns_by_stack);
    number_map_clear(&profile->variances);
    arena_clear(&profile->view_arena);
}

void prof_profile_free(prof_profile *profile)
{
    KEEP_ERRNO;
    if (!profile || !profile->store) {
        return;
    }
    for (size_t i = 0; i < profile->groups.count; i++) {
        clear_stacks(profile->groups.items[i]);
    }
    clear_stacks(profile);
    list_clear(&profile->groups);
    list_clear(&profile->notes);
    intern_clear(&profile->groups_by_key);
    intern_clear(&profile->known_notes);
    intern_clear(&profile->note_texts);
    grouping_clear(&profile->grouping);
    arena_clear(&profile->arena);
    store_release(profile->store);
    free(profile);
}

static int add_weight(prof_profile *profile, const struct prof_stack *stack, uint64_t ns)
{
    if (ns == 0) {
        return 0;
    }
    if (profile->view_arena.newest) {
        arena_clear(&profile->view_arena);
        memset(profile->views, 0, sizeof profile->views);
    }
    uint64_t ns_before = number_map_get(&profile->ns_by_stack, (uintptr_t)stack);
    if (ns_before == 0 && !list_push(&profile->stacks, (void *)(uintptr_t)stack)) {
        return fail_no_memory();
    }
    if (!number_map_put(&profile->ns_by_stack, (uintptr_t)stack, ns_before + ns)) {
        profile->stacks.count -= ns_before == 0;
        return fail_no_memory();
    }
    return 0;
}

/* The decoder has just brought the stack into the cache, while its entry in a table would miss. */
static int load_weight(prof_profile *profile, const struct prof_stack *stack, uint64_t ns)
{
    struct stored_stack *stored = stored_stack_of(stack);
    if (ns > 0 && stored->loaded_ns == 0 && !list_push(&profile->stacks, stored)) {
        return fail_no_memory();
    }
    stored->loaded_ns += ns;
    return 0;
}

/* Leaves the store's stacks ready for the next load, even if memory runs out. */
static bool finish_loading(prof_profile *profile)
{
    bool has_memory = true;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        struct stored_stack *stored = profile->stacks.items[i];
        has_memory &= number_map_put(&profile->ns_by_stack, (uintptr_t)stored, stored->loaded_ns);
        stored->loaded_ns = 0;
    }
    profile->is_loading = false;
    return has_memory;
}

static int add_timed_event(prof_profile *profile, const struct prof_event *event)
{
    int error = profile->is_loading ? load_weight(profile, event->stack, event->weight_ns)
                                    : add_weight(profile, event->stack, event->weight_ns);
    if (error == 0 && event->weight_variance > 0) {
        double variance = profile_variance(profile, event->stack) + event->weight_variance;
        uint64_t bits;
        memcpy(&bits, &variance, sizeof bits);
        error = number_map_put(&profile->variances, (uintptr_t)event->stack, bits)
                    ? 0
                    : fail_no_memory();
    }
    return error < 0 ? error : totals_add(&profile->totals, event);
}

static int name_group(prof_profile *profile, prof_profile *group, const struct prof_event *event)
{
    const char *name = grouping_name(&profile->grouping, event);
    name = name ? arena_copy_text(&profile->arena, name, strlen(name)) : NULL;
    if (!name || (!group->name && !list_push(&profile->groups, group))) {
        return fail_no_memory();
    }
    group->name = name;
    group->named_after_thread = event->thread->id;
    group->named_after_title = event->recording->title;
    return 0;
}

static int add_to_group(prof_profile *profile, const struct prof_event *event)
{
    struct group_key key = grouping_key(&profile->grouping, event);
    bool is_new;
    prof_profile *group = key.bytes ? intern(&profile->groups_by_key, &profile->arena, key.bytes,
                                             key.size, sizeof *group, &is_new)
                                    : NULL;
    if (!group) {
        return fail_no_memory();
    }
    bool is_renamed =
        (profile->grouping.kind == GROUP_THREAD && event->thread->id > group->named_after_thread) ||
        (profile->grouping.kind == GROUP_PROCESS && event->recording->title[0] &&
         event->recording->title != group->named_after_title);
    int error = !group->name || is_renamed ? name_group(profile, group, event) : 0;
    profile->are_groups_sorted = false;
    return error < 0 ? error : add_timed_event(group, event);
}

/* Gives each period its part of a wait. */
static int spread_wait(prof_profile *profile, const struct prof_event *event)
{
    enum { MAX_PIECES = 100000 };
    if (event->wait_ns / (uint64_t)profile->grouping.period_ns > MAX_PIECES) {
        return fail_because(EFBIG, "a wait spans more than %d periods; group by longer ones",
                            MAX_PIECES);
    }
    int error = 0;
    struct prof_event piece = *event;
    int64_t from_ns = event->time_ns - (int64_t)event->wait_ns;
    for (int64_t to_ns = event->time_ns; error == 0 && to_ns > from_ns;) {
        int64_t start_ns = grouping_period_start(&profile->grouping, to_ns - 1);
        start_ns = start_ns > from_ns ? start_ns : from_ns;
        piece.time_ns = to_ns;
        piece.wait_ns = piece.weight_ns = (uint64_t)(to_ns - start_ns);
        error = add_to_group(profile, &piece);
        to_ns = start_ns;
    }
    return error;
}

static int add_note(prof_profile *profile, const struct prof_event *event)
{
    static const struct prof_tags no_tags;
    bool is_new;
    const char *text =
        intern(&profile->note_texts, &profile->arena, event->text, strlen(event->text), 0, &is_new);
    bool is_about_time = event->code == PROF_NOTE_GAP || event->code == PROF_NOTE_DISCARDED;
    bool is_count = event->code == PROF_NOTE_LEFT_OUT;
    uint64_t key[] = {event->code, is_count ? 0 : event->value, (uintptr_t)text,
                      is_about_time ? (uint64_t)event->time_ns : 0};
    struct prof_event *note = text ? intern(&profile->known_notes, &profile->arena, key, sizeof key,
                                            sizeof *note, &is_new)
                                   : NULL;
    if (!note || (!note->text && !list_push(&profile->notes, note))) {
        return fail_no_memory();
    }
    if (!note->text) {
        *note = *event;
        note->text = text;
        note->tags = &no_tags;
    } else if (is_count) {
        note->value += event->value;
    }
    return 0;
}

static int add_event(prof_profile *profile, const struct prof_event *event)
{
    if (event->type == PROF_EVENT_NOTE) {
        return add_note(profile, event);
    }
    if (!event->stack) {
        return event->type == PROF_EVENT_MEMORY ? totals_add(&profile->totals, event) : 0;
    }
    int error = add_timed_event(profile, event);
    if (error < 0 || profile->grouping.kind == GROUP_NOTHING || event->weight_ns == 0) {
        return error;
    }
    if (profile->grouping.kind == GROUP_TIME && event->type == PROF_EVENT_WAIT) {
        return spread_wait(profile, event);
    }
    return add_to_group(profile, event);
}

static int check_can_add(const prof_profile *profile, const void *addition, const char *call)
{
    if (!profile || !addition) {
        return fail_null(call);
    }
    return profile->store ? 0 : fail_because(EINVAL, "add to the whole profile, not to a group");
}

int prof_profile_add(prof_profile *profile, const struct prof_event *event)
{
    KEEP_ERRNO;
    int error = check_can_add(profile, event, __func__);
    return error < 0 ? error : add_event(profile, event);
}

int prof_profile_add_stack(prof_profile *profile, const struct prof_stack *stack, uint64_t ns)
{
    KEEP_ERRNO;
    int error = check_can_add(profile, stack, __func__);
    if (error == 0 && (error = add_weight(profile, stack, ns)) == 0) {
        profile->totals.weight_ns += ns;
    }
    return error;
}

static int add_all(prof_profile *profile, prof_reader *reader)
{
    int error = 0;
    while (error == 0) {
        const struct prof_event *event;
        int result = prof_reader_next(reader, &event);
        if (result == PROF_NEXT_EVENT && reader->decoder.is_repeat) {
            error = event->weight_ns ? add_to_group(profile, event) : 0;
        } else if (result == PROF_NEXT_EVENT) {
            error = add_event(profile, event);
        } else if (result == PROF_NEXT_AGAIN && !reader->inputs.follows) {
            prof_reader_wait(reader, -1);
        } else {
            return result < 0 ? result : 0;
        }
    }
    return error;
}

int prof_profile_load(prof_reader *reader, const char *group_by, prof_profile **out)
{
    KEEP_ERRNO;
    int error = prof_profile_new(reader, group_by, out);
    if (error < 0) {
        return error;
    }
    /* Each recording's group holds all of its samples, though the whole counts them once. */
    reader->decoder.gives_repeats = (*out)->grouping.kind == GROUP_RECORDING;
    (*out)->is_loading = true;
    error = add_all(*out, reader);
    if (!finish_loading(*out) && error == 0) {
        error = fail_no_memory();
    }
    reader->decoder.gives_repeats = false;
    if (error < 0) {
        prof_profile_free(*out);
        *out = NULL;
    }
    return error;
}

const struct prof_totals *prof_profile_totals(const prof_profile *profile)
{
    return &profile->totals;
}

const struct prof_stack *prof_profile_stack(const prof_profile *profile, size_t index, uint64_t *ns)
{
    const struct prof_stack *stack = list_get(&profile->stacks, index);
    if (ns) {
        *ns = number_map_get(&profile->ns_by_stack, (uintptr_t)stack);
    }
    return stack;
}

const struct prof_event *prof_profile_note(const prof_profile *profile, size_t index)
{
    return list_get(&profile->notes, index);
}

static int compare_by_weight(const void *left, const void *right)
{
    const prof_profile *a = *(void *const *)left;
    const prof_profile *b = *(void *const *)right;
    if (a->totals.weight_ns != b->totals.weight_ns) {
        return a->totals.weight_ns > b->totals.weight_ns ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

static int compare_by_time(const void *left, const void *right)
{
    const prof_profile *a = *(void *const *)left;
    const prof_profile *b = *(void *const *)right;
    return (a->totals.first_ns > b->totals.first_ns) - (a->totals.first_ns < b->totals.first_ns);
}

prof_profile *prof_profile_group(prof_profile *profile, size_t index)
{
    KEEP_ERRNO;
    if (!profile->are_groups_sorted) {
        bool is_by_time = profile->grouping.kind == GROUP_TIME;
        list_sort(&profile->groups, is_by_time ? compare_by_time : compare_by_weight);
        profile->are_groups_sorted = true;
    }
    return list_get(&profile->groups, index);
}

const char *prof_profile_group_name(prof_profile *profile, const struct prof_event *event)
{
    KEEP_ERRNO;
    struct prof_event placed = *event;
    placed.time_ns -= event->counts ? (int64_t)event->counts->period_ns / 2 : 0;
    enum grouping_kind kind = profile->grouping.kind;
    bool needs_stack = kind == GROUP_MODULE || kind == GROUP_MODE || kind == GROUP_STATE;
    if (kind == GROUP_NOTHING || (needs_stack && !event->stack)) {
        set_last_error(needs_stack ? "a pass has no one module, mode or state to be split by"
                                   : "the profile is not split");
        return NULL;
    }
    const char *name = grouping_name(&profile->grouping, &placed);
    if (!name) {
        set_last_error("out of memory");
    }
    return name;
}

const char *prof_profile_name(const prof_profile *profile)
{
    return profile->name;
}
