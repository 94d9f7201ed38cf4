/* Filters, groups and views. */
#include "support/log_reading.h"
#include "support/test.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static struct test_log built;

/* Each sample is a second after the one before, and has a stack of its own. */
static int make_log(void **state)
{
    (void)state;
    struct log_header header = test_header();
    header.flags = HEADER_WALL;
    struct test_recording *recording = test_recording_begin(&built, "load", &header);
    test_sample(recording, "a", 1000000);
    test_set_tags(recording, "request", "route=home,user=1");
    test_sample(recording, "b", 1000000);
    test_set_thread(recording, 101, "worker");
    test_set_tags(recording, "request/query", "route=cart,user=1");
    test_sample(recording, "c", 1000000);
    test_wait(recording, "w", 4000000);
    test_recording_end(recording);

    header = test_header();
    header.process_key = 2;
    header.pid = 200;
    header.start_unix_ns += 10000000000;
    strcpy(header.command, "/usr/bin/child /an/argument");
    recording = test_recording_begin(&built, "save", &header);
    test_set_tags(recording, "query", "route=home,user=2");
    test_sample(recording, "d", 2000000);
    test_recording_end(recording);
    return 0;
}

static int clear_log(void **state)
{
    (void)state;
    test_log_clear(&built);
    return 0;
}

struct choice {
    enum prof_filter kind;
    const char *value;
};

static const struct reading *read_filtered(unsigned flags, const struct choice *choices)
{
    prof_reader *reader = open_test_log(&built, flags);
    for (; choices->value; choices++) {
        assert_int_equal(prof_reader_filter(reader, choices->kind, choices->value), 0);
    }
    return read_to_end(reader);
}

#define READ(flags, ...) read_filtered(flags, (const struct choice[]){__VA_ARGS__, {0}})
#define assert_selects(names, ...) assert_string_equal(initials(READ(0, __VA_ARGS__)), names)

static const char *initials(const struct reading *reading)
{
    static char text[8];
    char *end = text;
    for (const char *line = reading->stacks; *line; line = strchr(line, '\n') + 1) {
        *end++ = *line;
    }
    *end = '\0';
    return text;
}

TEST(each_kind_of_filter_selects_by_name_and_number)
{
    assert_selects("d", {PROF_FILTER_RECORDING, "save"});
    assert_selects("abc", {PROF_FILTER_RECORDING, "1"});
    assert_selects("d", {PROF_FILTER_PROCESS, "child"});
    assert_selects("abc", {PROF_FILTER_PROCESS, "100"});
    assert_selects("abd", {PROF_FILTER_THREAD, "main"});
    assert_selects("c", {PROF_FILTER_THREAD, "101"});
    assert_selects("bc", {PROF_FILTER_REGION, "request"});
    assert_selects("cd", {PROF_FILTER_REGION, "query"});
    assert_selects("bd", {PROF_FILTER_LABEL, "route=home"});
    assert_selects("bcd", {PROF_FILTER_LABEL, "route"});
}

TEST(filters_of_one_kind_are_alternatives_and_kinds_combine)
{
    assert_selects("cd", {PROF_FILTER_THREAD, "worker"}, {PROF_FILTER_THREAD, "200"});
    assert_selects("c", {PROF_FILTER_REGION, "query"}, {PROF_FILTER_RECORDING, "load"});
    assert_selects("bc", {PROF_FILTER_LABEL, "route=home"}, {PROF_FILTER_LABEL, "route=cart"},
                   {PROF_FILTER_LABEL, "user=1"});
}

TEST(times_are_offsets_clock_times_or_ago)
{
    setenv("TZ", "XXX-2", 1);
    tzset();
    assert_selects("bc", {PROF_FILTER_FROM, "2s"}, {PROF_FILTER_TO, "3.5s"});
    assert_selects("a", {PROF_FILTER_TO, "2s"});
    static const char *const ways_to_say_it[] = {
        "+2500ms",
        "14:00:02.5",
        "12:00:03Z",
        "2026-01-31 14:00:03",
        "2026-01-31T12:00:03Z",
        "2026-01-31T07:00:03-05:00",
        "2026-01-31 12:00:03 UTC",
        "20260131T120002.500Z",
    };
    for (size_t i = 0; i < COUNT_OF(ways_to_say_it); i++) {
        assert_selects("cd", {PROF_FILTER_FROM, ways_to_say_it[i]});
    }
    assert_selects("abcd", {PROF_FILTER_FROM, "2026-01-31"}, {PROF_FILTER_TO, "14:01"});
}

TEST(ago_counts_back_from_now)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.start_unix_ns = (uint64_t)(time(NULL) - 3600) * 1000000000;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    test_sample(recording, "early", 1);
    recording->time_us = 3000 * UINT64_C(1000000);
    test_sample(recording, "late", 1);
    test_recording_end(recording);
    prof_reader *reader = open_test_log(&log, 0);
    prof_reader_filter(reader, PROF_FILTER_FROM, "30m ago");
    prof_reader_filter(reader, PROF_FILTER_TO, "now");
    assert_string_equal(read_to_end(reader)->stacks, "late 1\n");
    test_log_clear(&log);
}

TEST(bad_filters_are_refused_by_name)
{
    static const char *const times[] = {"",    "5",         "25:00",     "2026-02-30",
                                        "ago", "12:00 ago", "1969-01-01"};
    prof_reader *reader = open_test_log(&built, 0);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        assert_int_equal(prof_reader_filter(reader, PROF_FILTER_FROM, times[i]), -EINVAL);
        assert_contains(prof_reader_last_error(), "is not a time");
    }
    assert_int_equal(prof_reader_filter(reader, PROF_FILTER_LABEL, "=x"), -EINVAL);
    assert_int_equal(prof_reader_filter(reader, PROF_FILTER_FROM, "2s"), 0);
    assert_int_equal(prof_reader_filter(reader, PROF_FILTER_TO, "1s"), -EINVAL);
    prof_profile *profile;
    assert_int_equal(prof_profile_load(reader, "colour", &profile), -EINVAL);
    assert_int_equal(prof_profile_load(reader, "time:0", &profile), -EINVAL);
    prof_reader_close(reader);
}

TEST(a_wait_is_clipped_to_the_range)
{
    assert_string_equal(
        READ(PROF_READ_WALL, {PROF_FILTER_FROM, "4s"}, {PROF_FILTER_TO, "4.5s"})->stacks,
        "w 500000\n");
    assert_string_equal(READ(PROF_READ_WALL, {PROF_FILTER_FROM, "6s"})->stacks, "w 1000000\n");
    assert_string_equal(READ(PROF_READ_WALL, {PROF_FILTER_FROM, "7s"})->stacks, "");
}

TEST(a_filter_that_matches_nothing_says_what_there_is)
{
    assert_string_equal(READ(0, {PROF_FILTER_REGION, "requets"})->warnings,
                        "no region matches 'requets'; the regions are: request, query\n");
    assert_contains(READ(0, {PROF_FILTER_RECORDING, "3"})->warnings, "load (1), save (2)");
    assert_contains(READ(0, {PROF_FILTER_PROCESS, "x"})->warnings, "app (100), child (200)");
    assert_contains(READ(0, {PROF_FILTER_THREAD, "main"}, {PROF_FILTER_THREAD, "x"})->warnings,
                    "no thread matches 'x'; the threads are: main (100), worker (101)");
    assert_contains(READ(0, {PROF_FILTER_LABEL, "route=x"})->warnings, "route=cart");
    assert_contains(READ(0, {PROF_FILTER_FROM, "1h"})->warnings, "the log runs from 2026-01-31");
    assert_contains(
        READ(0, {PROF_FILTER_THREAD, "worker"}, {PROF_FILTER_LABEL, "user=2"})->warnings,
        "no sample passes all");
    assert_string_equal(READ(0, {PROF_FILTER_REGION, "query"})->warnings, "");
}

static void assert_groups(unsigned flags, const char *group_by, const char *expected)
{
    prof_reader *reader = open_test_log(&built, flags);
    prof_profile *profile;
    require(prof_profile_load(reader, group_by, &profile) == 0);
    prof_reader_close(reader);
    char text[256] = "";
    prof_profile *group;
    for (size_t i = 0; (group = prof_profile_group(profile, i)); i++) {
        snprintf(strchr(text, '\0'), sizeof text - strlen(text), "%s=%" PRIu64 ";",
                 prof_profile_name(group), prof_profile_totals(group)->weight_ns / 1000000000);
    }
    prof_profile_free(profile);
    assert_string_equal(text, expected);
}

TEST(groups_split_the_whole)
{
    setenv("TZ", "UTC0", 1);
    tzset();
    assert_groups(0, "recording", "load (1)=3;save (2)=2;");
    assert_groups(0, "process", "app (100)=3;child (200)=2;");
    assert_groups(0, "thread", "main (100)=2;main (200)=2;worker (101)=1;");
    assert_groups(0, "region", "query=2;(none)=1;request=1;request/query=1;");
    assert_groups(0, "label:route", "home=3;(none)=1;cart=1;");
    assert_groups(PROF_READ_WALL, "time:5s",
                  "2026-01-31 12:00:00.000=5;2026-01-31 12:00:05.000=2;");
}

/* Each node as "depth name self total". */
static void assert_view(const struct prof_node *root, const char *expected)
{
    char text[256] = "";
    for (const struct prof_node *node = root->first_child; node;
         node = prof_node_after(node, true)) {
        snprintf(strchr(text, '\0'), sizeof text - strlen(text),
                 "%" PRIu32 " %s %" PRIu64 " %" PRIu64 ";", node->depth, node->function->name,
                 node->self_ns / 1000, node->total_ns / 1000);
    }
    assert_string_equal(text, expected);
}

TEST(views_count_recursion_once)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    test_sample(recording, "m;f;f;g", 1);
    test_sample(recording, "m;f;f", 2);
    test_sample(recording, "m;g", 4);
    test_recording_end(recording);
    prof_reader *reader = open_test_log(&log, 0);
    prof_profile *profile;
    const struct prof_node *root;
    require(prof_profile_load(reader, NULL, &profile) == 0);

    require(prof_profile_view(profile, PROF_VIEW_TREE, &root) == 0);
    assert_view(root, "1 m 0 7;2 g 4 4;2 f 0 3;3 f 2 3;4 g 1 1;");
    require(prof_profile_view(profile, PROF_VIEW_INVERTED, &root) == 0);
    assert_view(root, "1 g 5 5;2 m 0 4;2 f 0 1;3 f 0 1;4 m 0 1;1 f 2 2;2 f 0 2;3 m 0 2;");
    require(prof_profile_view(profile, PROF_VIEW_FLAT, &root) == 0);
    assert_view(root, "1 g 5 5;1 f 2 3;1 m 0 7;");
    require(prof_profile_callers(profile, root->first_child->next->function, &root) == 0);
    assert_view(root, "1 f 2 3;2 m 0 3;");

    prof_profile_add_stack(profile, prof_profile_stack(profile, 1, NULL), 10000);
    require(prof_profile_view(profile, PROF_VIEW_FLAT, &root) == 0);
    assert_view(root, "1 f 12 13;1 g 5 5;1 m 0 17;");
    prof_profile_free(profile);
    prof_reader_close(reader);
    test_log_clear(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_filter_selects_by_name_and_number),
        cmocka_unit_test(filters_of_one_kind_are_alternatives_and_kinds_combine),
        cmocka_unit_test(times_are_offsets_clock_times_or_ago),
        cmocka_unit_test(ago_counts_back_from_now),
        cmocka_unit_test(bad_filters_are_refused_by_name),
        cmocka_unit_test(a_wait_is_clipped_to_the_range),
        cmocka_unit_test(a_filter_that_matches_nothing_says_what_there_is),
        cmocka_unit_test(groups_split_the_whole),
        cmocka_unit_test(views_count_recursion_once),
    };
    return cmocka_run_group_tests(tests, make_log, clear_log);
}
