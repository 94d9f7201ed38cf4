#include "support/measured.h"

#include "support/log_reading.h"
#include "support/test.h"

#include <fnmatch.h>
#include <stdio.h>

static struct measured latest;
static prof_profile *profile;
static char notes[4096];

static void gather_notes(void)
{
    notes[0] = '\0';
    const struct prof_event *note;
    for (size_t i = 0; (note = prof_profile_note(profile, i)); i++) {
        snprintf(notes + strlen(notes), sizeof notes - strlen(notes), "%s\n", note->text);
    }
}

const struct measured *measure_only(const char *paths, enum prof_filter filter, const char *value)
{
    prof_profile_free(profile);
    profile = NULL;
    prof_reader_close(latest.reader);
    latest.reader = NULL;
    assert_int_equal(prof_reader_new(0, &latest.reader), 0);
    char list[1024];
    snprintf(list, sizeof list, "%s", paths);
    int result = 0;
    for (char *rest = list, *path; result == 0 && (path = strsep(&rest, " "));) {
        result = prof_reader_add_path(latest.reader, path);
    }
    if (result != 0 || (value && prof_reader_filter(latest.reader, filter, value) != 0) ||
        prof_profile_load(latest.reader, NULL, &profile) != 0) {
        fail_msg("%s", prof_reader_last_error());
    }
    gather_notes();
    latest.summary = *prof_reader_summarize(latest.reader);
    latest.totals = *prof_profile_totals(profile);
    latest.seconds = (double)latest.totals.weight_ns / 1e9;
    latest.notes = notes;
    return &latest;
}

const struct measured *measure(const char *paths)
{
    return measure_only(paths, PROF_FILTER_REGION, NULL);
}

static double sum_matching(const char *pattern, bool prints)
{
    double seconds = 0;
    const struct prof_stack *stack;
    uint64_t ns;
    for (size_t i = 0; (stack = prof_profile_stack(profile, i, &ns)); i++) {
        if (fnmatch(pattern, stack_text(stack), 0) == 0) {
            seconds += (double)ns / 1e9;
            if (prints && i < 200) {
                print_error("%.300s %.4f\n", stack_text(stack), (double)ns / 1e9);
            }
        }
    }
    return seconds;
}

double seconds_in(const char *pattern)
{
    return sum_matching(pattern, false);
}

void assert_has_stack(const char *pattern)
{
    if (seconds_in(pattern) == 0) {
        sum_matching("*", true);
        fail_msg("no stack matches %s", pattern);
    }
}

void assert_has_no_stack(const char *pattern)
{
    if (sum_matching(pattern, true) > 0) {
        fail_msg("the stacks above match %s", pattern);
    }
}
