#include "reader/filter.h"

#include "base/units.h"
#include "text/match.h"
#include "text/quantity.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CHOICE_SIZE = 48, MAX_CHOICES_TEXT = 800 };

struct wanted {
    bool has_matched;
    size_t key_size; /* of a label */
    char text[];
};

static const struct {
    const char *one;
    const char *many;
} kind_names[NAMED_FILTER_KINDS] = {
    [PROF_FILTER_RECORDING] = {"recording", "recordings"},
    [PROF_FILTER_PROCESS] = {"process", "processes"},
    [PROF_FILTER_THREAD] = {"thread", "threads"},
    [PROF_FILTER_REGION] = {"region", "regions"},
    [PROF_FILTER_LABEL] = {"label", "labels"},
};

void filter_init(struct filter *filter)
{
    *filter = (struct filter){.log_first_ns = INT64_MAX};
    filter_set_range(filter, INT64_MIN, INT64_MAX);
    filter->has_range = false;
}

void filter_clear(struct filter *filter)
{
    for (struct named_filter *named = filter->named; named < filter->named + NAMED_FILTER_KINDS;
         named++) {
        for (size_t i = 0; i < named->wanted.count; i++) {
            free(named->wanted.items[i]);
        }
        for (size_t i = 0; i < named->choice_count; i++) {
            free(named->choices[i]);
        }
        list_clear(&named->wanted);
    }
}

static int add_time(struct filter *filter, struct time_point *end, const char *value)
{
    struct time_point point;
    int error = time_parse(value, &point);
    if (error < 0) {
        return error;
    }
    *end = point;
    filter->has_range = true;
    bool are_comparable = filter->from.base == filter->to.base &&
                          filter->from.has_zone == filter->to.has_zone &&
                          filter->from.zone_seconds == filter->to.zone_seconds;
    if (are_comparable && filter->from.ns > filter->to.ns) {
        return fail_because(EINVAL, "the time range ends before it begins");
    }
    return 0;
}

static int add_mode(struct filter *filter, const char *value)
{
    bool is_user = strcasecmp(value, "user") == 0;
    if (!is_user && strcasecmp(value, "kernel") != 0) {
        return fail_because(EINVAL, "there is no mode '%s'; the modes are user and kernel", value);
    }
    filter->modes |= 1U << (is_user ? PROF_MODE_USER : PROF_MODE_KERNEL);
    return 0;
}

/* Several are alternatives, so the shortest holds. */
static int add_slower_than(struct filter *filter, const char *value)
{
    uint64_t ns = 0;
    const char *fault = parse_duration(value, &ns);
    if (fault || ns > INT64_MAX) {
        return fail_because(EINVAL, "cannot choose passes slower than '%s': %s", value,
                            fault ? fault : "it is too long");
    }
    if (!filter->has_slower_than || ns < filter->slower_than_ns) {
        filter->slower_than_ns = ns;
    }
    filter->has_slower_than = true;
    return 0;
}

int filter_add(struct filter *filter, enum prof_filter kind, const char *value)
{
    if (kind == PROF_FILTER_MODE) {
        return add_mode(filter, value);
    }
    if (kind == PROF_FILTER_SLOWER_THAN) {
        return add_slower_than(filter, value);
    }
    if (kind == PROF_FILTER_FROM || kind == PROF_FILTER_TO) {
        return add_time(filter, kind == PROF_FILTER_FROM ? &filter->from : &filter->to, value);
    }
    if ((unsigned)kind >= NAMED_FILTER_KINDS) {
        return fail_because(EINVAL, "there is no filter of kind %d", (int)kind);
    }
    if (kind == PROF_FILTER_LABEL && strcspn(value, "=") == 0) {
        return fail_because(EINVAL, "the label filter '%s' has no key; write KEY=VALUE", value);
    }
    struct wanted *wanted = calloc(1, sizeof *wanted + strlen(value) + 1);
    if (!wanted || !list_push(&filter->named[kind].wanted, wanted)) {
        free(wanted);
        return fail_no_memory();
    }
    memcpy(wanted->text, value, strlen(value) + 1);
    wanted->key_size = strcspn(value, "=");
    filter->named[kind].unmatched_count++;
    return 0;
}

void filter_set_range(struct filter *filter, int64_t from_ns, int64_t to_ns)
{
    filter->has_range = true;
    filter->from = (struct time_point){.ns = from_ns};
    filter->to = (struct time_point){.ns = to_ns};
    filter->from_ns = from_ns;
    filter->to_ns = to_ns;
}

void filter_set_origin(struct filter *filter, struct reporter *reporter, int64_t log_start_ns,
                       int64_t day_ns)
{
    if (!filter->has_origin) {
        filter->has_origin = true;
        reporter->summary.origin_ns = log_start_ns;
        filter->from_ns = time_resolve(&filter->from, log_start_ns, day_ns);
        filter->to_ns = time_resolve(&filter->to, log_start_ns, day_ns);
    }
}

bool filter_takes_span(struct filter *filter, int64_t first_ns, int64_t last_ns)
{
    filter->log_first_ns = first_ns < filter->log_first_ns ? first_ns : filter->log_first_ns;
    if (last_ns > filter->log_last_ns && last_ns < INT64_MAX) {
        filter->log_last_ns = last_ns;
    }
    return last_ns >= filter->from_ns && first_ns < filter->to_ns;
}

/* Remembers something that the log has, while it may be needed for an explanation. */
__attribute__((format(printf, 2, 3))) static void offer(struct named_filter *named,
                                                        const char *format, ...)
{
    if (named->unmatched_count == 0 || named->has_more_choices) {
        return;
    }
    char choice[MAX_CHOICE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(choice, sizeof choice, format, arguments);
    va_end(arguments);
    if (size >= (int)sizeof choice) {
        memcpy(choice + sizeof choice - sizeof "...", "...", sizeof "...");
    }
    for (size_t i = 0; i < named->choice_count; i++) {
        if (strcmp(named->choices[i], choice) == 0) {
            return;
        }
    }
    char *copy = named->choice_count < MAX_CHOICES ? strdup(choice) : NULL;
    if (copy) {
        named->choices[named->choice_count++] = copy;
    } else {
        named->has_more_choices = true;
    }
}

static bool note_match(struct named_filter *named, struct wanted *wanted, bool is_match)
{
    named->unmatched_count -= is_match && !wanted->has_matched;
    wanted->has_matched |= is_match;
    return is_match;
}

static bool takes_name_or_number(struct named_filter *named, const char *name, uint32_t number)
{
    offer(named, name[0] ? "%s (%" PRIu32 ")" : "%s%" PRIu32, name, number);
    bool is_taken = named->wanted.count == 0;
    for (size_t i = 0; i < named->wanted.count; i++) {
        struct wanted *wanted = named->wanted.items[i];
        is_taken |= note_match(named, wanted, name_or_number_matches(wanted->text, name, number));
    }
    return is_taken;
}

bool filter_takes_recording(struct filter *filter, const struct prof_recording_info *recording)
{
    bool takes_recording = takes_name_or_number(&filter->named[PROF_FILTER_RECORDING],
                                                recording->name, recording->number);
    bool takes_process = takes_name_or_number(&filter->named[PROF_FILTER_PROCESS],
                                              recording->program, recording->pid);
    filter->lacks_modes |=
        takes_recording && takes_process && !recording->has_modes && recording->max_depth;
    return takes_recording && takes_process;
}

bool filter_takes_thread(struct filter *filter, const struct prof_thread_info *thread)
{
    struct named_filter *named = &filter->named[PROF_FILTER_THREAD];
    return thread->tid ? takes_name_or_number(named, thread->name, thread->tid)
                       : named->wanted.count == 0;
}

static bool takes_regions(struct named_filter *named, const struct prof_tags *tags)
{
    bool is_taken = named->wanted.count == 0;
    for (uint32_t i = 0; named->wanted.count && i < tags->region_count; i++) {
        offer(named, "%s", tags->regions[i]);
        for (size_t j = 0; j < named->wanted.count; j++) {
            struct wanted *wanted = named->wanted.items[j];
            is_taken |= note_match(named, wanted, name_matches(wanted->text, tags->regions[i]));
        }
    }
    return is_taken;
}

bool filter_names_region(const struct filter *filter, const char *name)
{
    const struct list *wanted = &filter->named[PROF_FILTER_REGION].wanted;
    for (size_t i = 0; i < wanted->count; i++) {
        if (name_matches(((const struct wanted *)wanted->items[i])->text, name)) {
            return true;
        }
    }
    return false;
}

/* Whether the tags have any wanted label with the same key as `example`. */
static bool has_label_like(struct named_filter *named, const struct prof_tags *tags,
                           const struct wanted *example)
{
    bool is_found = false;
    for (size_t i = 0; i < named->wanted.count; i++) {
        struct wanted *wanted = named->wanted.items[i];
        bool is_alike = wanted->key_size == example->key_size &&
                        memcmp(wanted->text, example->text, wanted->key_size) == 0;
        for (uint32_t j = 0; is_alike && j < tags->label_count; j++) {
            const struct prof_tag *label = &tags->labels[j];
            is_found |=
                note_match(named, wanted, label_matches(wanted->text, label->key, label->value));
        }
    }
    return is_found;
}

static bool takes_labels(struct named_filter *named, const struct prof_tags *tags)
{
    for (uint32_t i = 0; i < tags->label_count; i++) {
        offer(named, "%s=%s", tags->labels[i].key, tags->labels[i].value);
    }
    bool is_taken = true;
    for (size_t i = 0; i < named->wanted.count; i++) {
        is_taken &= has_label_like(named, tags, named->wanted.items[i]);
    }
    return is_taken;
}

bool filter_takes_tags(struct filter *filter, const struct prof_tags *tags)
{
    bool has_region = takes_regions(&filter->named[PROF_FILTER_REGION], tags);
    bool has_labels = takes_labels(&filter->named[PROF_FILTER_LABEL], tags);
    return has_region && has_labels;
}

static void explain_named(const struct named_filter *named, size_t kind, struct reporter *reporter)
{
    char choices[MAX_CHOICES_TEXT + 2 * MAX_CHOICE_SIZE] = "";
    size_t size = 0;
    size_t shown = 0;
    for (; shown < named->choice_count && size < MAX_CHOICES_TEXT; shown++) {
        size += (size_t)snprintf(choices + size, sizeof choices - size, "%s%s", shown ? ", " : "",
                                 named->choices[shown]);
    }
    bool has_more = named->has_more_choices || shown < named->choice_count;
    for (size_t i = 0; i < named->wanted.count; i++) {
        const struct wanted *wanted = named->wanted.items[i];
        if (wanted->has_matched) {
            continue;
        }
        if (shown == 0) {
            report_warning(reporter, "no %s matches '%s'; what was read has no %s",
                           kind_names[kind].one, wanted->text, kind_names[kind].many);
        } else {
            report_warning(reporter, "no %s matches '%s'; the %s are: %s%s", kind_names[kind].one,
                           wanted->text, kind_names[kind].many, choices,
                           has_more ? ", and more" : "");
        }
    }
}

void filter_explain(const struct filter *filter, struct reporter *reporter)
{
    bool is_empty = reporter->summary.totals->weight_ns == 0;
    bool has_span = filter->has_range && filter->log_first_ns < INT64_MAX;
    int64_t last_ns =
        filter->log_last_ns > filter->log_first_ns ? filter->log_last_ns : filter->log_first_ns;
    uint64_t warnings_before = reporter->summary.warnings;
    size_t kinds_in_use = filter->modes != 0;
    if (filter->modes && filter->lacks_modes) {
        report_warning(reporter, "recordings from libprof 0.1 do not tell user from kernel time, "
                                 "so they are left out");
    }
    for (size_t kind = 0; kind < NAMED_FILTER_KINDS; kind++) {
        kinds_in_use += filter->named[kind].wanted.count > 0;
        /* With no recording chosen, nothing is known about the rest. */
        if (kind <= PROF_FILTER_PROCESS || reporter->summary.recordings > 0) {
            explain_named(&filter->named[kind], kind, reporter);
        }
    }
    if (!is_empty || reporter->summary.warnings > warnings_before) {
        return;
    }
    if (has_span) {
        report_warning(reporter, "nothing%s is in the time range; the log runs from %s to %s (%s)",
                       kinds_in_use ? " that passes the other filters" : "",
                       clock_text(filter->log_first_ns).text, clock_text(last_ns).text,
                       duration_text((uint64_t)(last_ns - filter->log_first_ns)).text);
    } else if (kinds_in_use > 0 && reporter->summary.recordings > 0) {
        report_warning(reporter, "no sample passes all of the filters");
    }
}
