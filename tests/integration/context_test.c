/* Regions, labels and contexts. */
#include "support/measured.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <prof/prof.h>
#include <stdio.h>
#include <unistd.h>

DEFINE_WORK(work_a)
DEFINE_WORK(work_b)
DEFINE_WORK(work_c)

static int fd;

static int begin(__attribute__((unused)) void **state)
{
    fd = create_log("log");
    return prof_enable(fd, &(struct prof_options){sizeof(struct prof_options), .hz = 5000});
}

static void end(void)
{
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
}

/* Calls `check` with the function and the tags, as "region/region key=value", of each sample. */
static void for_each_sample(void (*check)(const char *function, const char *tags))
{
    prof_reader *reader;
    assert_int_equal(prof_reader_open("log", 0, &reader), 0);
    const struct prof_event *event;
    while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT) {
        if (event->type != PROF_EVENT_SAMPLE) {
            continue;
        }
        char text[8192] = "";
        FILE *out = fmemopen(text, sizeof text, "w");
        for (size_t i = 0; i < event->tags->region_count; i++) {
            fprintf(out, "%s%s", i ? "/" : "", event->tags->regions[i]);
        }
        for (size_t i = 0; i < event->tags->label_count; i++) {
            fprintf(out, " %s=%s", event->tags->labels[i].key, event->tags->labels[i].value);
        }
        fclose(out);
        check(event->stack->frame->function->name, text);
    }
    prof_reader_close(reader);
}

static const char *expected_tags[3];
static int sample_counts[3];

static void check_function_tags(const char *function, const char *tags)
{
    int index = strncmp(function, "work_", 5) == 0 ? function[5] - 'a' : -1;
    if (index >= 0 && index < 3) {
        assert_string_equal(tags, expected_tags[index]);
        sample_counts[index]++;
    }
}

static void assert_tags(const char *in_a, const char *in_b, const char *in_c)
{
    expected_tags[0] = in_a;
    expected_tags[1] = in_b;
    expected_tags[2] = in_c;
    memset(sample_counts, 0, sizeof sample_counts);
    for_each_sample(check_function_tags);
    assert_true(sample_counts[0] && sample_counts[1] && sample_counts[2]);
}

static void scoped(void)
{
    PROF_REGION("inner");
    PROF_REGION("innermost");
    work_b(40);
}

TEST(regions_nest_and_show_when_set_before_the_recording)
{
    char name[] = "outer";
    prof_region_begin(name);
    name[0] = '!';
    assert_int_equal(prof_label_set("user", "ann"), 0);
    assert_int_equal(begin(NULL), 0);
    work_a(40);
    assert_int_equal(prof_label_set("user", "bo"), 0);
    scoped();
    prof_region_end();
    prof_region_end(); /* one too many */
    assert_int_equal(prof_label_set("user", NULL), 0);
    work_c(40);
    end();
    assert_tags("outer user=ann", "outer/inner/innermost user=bo", "");
}

TEST(regions_past_the_limits_are_harmless)
{
    char name[300] = "";
    char deepest[2 * PROF_MAX_REGION_DEPTH] = "";
    for (size_t i = 0; i < 100; i++) {
        memcpy(name + 2 * i, "\xc3\xa9", 3);
    }
    prof_region_begin(name);
    work_a(40);
    prof_region_end();

    for (int i = 0; i < 1000; i++) {
        prof_region_begin("r");
    }
    work_b(40);
    for (int i = 0; i < 999; i++) {
        prof_region_end();
    }
    work_c(40);
    prof_region_end();
    end();

    name[PROF_MAX_NAME - 1] = '\0'; /* one byte more would be half a character */
    for (size_t i = 0; i + 1 < sizeof deepest; i++) {
        deepest[i] = i % 2 ? '/' : 'r';
    }
    assert_tags(name, deepest, "r");
}

TEST(labels_past_the_limits_are_refused)
{
    char key[PROF_MAX_LABEL_KEY + 2] = "";
    assert_int_equal(prof_label_set(NULL, "v"), -EINVAL);
    assert_int_equal(prof_label_set(memset(key, 'k', sizeof key - 1), "v"), -ENAMETOOLONG);
    for (int i = 0; i <= PROF_MAX_LABELS; i++) {
        snprintf(key, sizeof key, "k%d", i);
        assert_int_equal(prof_label_set(key, ""), i < PROF_MAX_LABELS ? 0 : -ENOSPC);
    }
    assert_contains(prof_last_error(), "at most 16 labels");
    for (int i = 0; i <= PROF_MAX_LABELS; i++) {
        snprintf(key, sizeof key, "k%d", i);
        assert_int_equal(prof_label_set(key, NULL), 0);
    }
}

static void *serve(void *context)
{
    prof_region_begin("idle");
    prof_context *own = prof_context_switch(context);
    prof_region_begin("serve");
    work_b(150);
    assert_ptr_equal(prof_context_switch(own), context);
    work_c(40);
    return NULL;
}

TEST(a_context_moves_to_another_thread)
{
    prof_region_begin("request");
    assert_int_equal(prof_label_set("id", "7"), 0);
    prof_context *context;
    assert_int_equal(prof_context_copy(&context), 0);
    prof_region_end();
    assert_int_equal(prof_label_set("id", NULL), 0);
    join(spawn(serve, context));
    prof_context_free(context);
    work_a(40);
    end();
    assert_tags("", "request/serve id=7", "idle");
}

static int whole_samples;

static void check_not_torn(const char *function, const char *tags)
{
    (void)function;
    const char *label = strchr(tags, ' ');
    size_t region_length = label ? (size_t)(label - tags) : strlen(tags);
    assert_true(region_length == 0 || strspn(tags, "a") == 40 || strspn(tags, "b") == 90);
    if (label) {
        assert_true(strspn(label + 3, "a") == 40 || strspn(label + 3, "b") == 90);
        whole_samples++;
    }
}

TEST(a_signal_never_sees_half_a_change)
{
    char texts[2][100] = {"", ""};
    memset(texts[0], 'a', 40);
    memset(texts[1], 'b', 90);
    for (int i = 0; i < (IS_SANITIZED ? 1000000 : 8000000); i++) {
        prof_region_begin(texts[i % 2]);
        prof_label_set("k", texts[i % 3 % 2]);
        prof_region_end();
    }
    prof_label_set("k", NULL);
    end();
    for_each_sample(check_not_torn);
    assert_true(whole_samples > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_nest_and_show_when_set_before_the_recording),
        cmocka_unit_test_setup(regions_past_the_limits_are_harmless, begin),
        cmocka_unit_test(labels_past_the_limits_are_refused),
        cmocka_unit_test_setup(a_context_moves_to_another_thread, begin),
        cmocka_unit_test_setup(a_signal_never_sees_half_a_change, begin),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
