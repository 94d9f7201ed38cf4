/* A program written against release 0.1.0, whose headers are in ./0.1.0. It passes every struct
 * that a caller allocates, and reads every struct that the libraries do. Each of its own structs
 * ends where its memory does, so a library that touches one byte more kills it. */
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <errno.h>
#include <prof/prof.h>
#include <prof/reader.h>
#include <sys/mman.h>
#include <unistd.h>

DEFINE_WORK(released_work)

static void *at_edge(const void *value, size_t size)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, value, size);
}

static void assert_done(int result)
{
    if (result != 0) {
        fail_msg("%s", prof_last_error());
    }
}

/* Returns how many samples were taken. */
static uint64_t work_until_sampled(prof_recording *recording)
{
    static const struct prof_recording_stats empty = PROF_STATS_INIT;
    struct prof_recording_stats *stats = at_edge(&empty, sizeof empty);
    PROF_REGION("request");
    assert_done(prof_label_set("first", "1"));
    assert_done(prof_label_set("second", "2"));
    for (int i = 0; i < 100 && stats->samples < 20; i++) {
        released_work(50);
        assert_done(prof_flush());
        assert_done(prof_stats(recording, stats));
    }
    assert_int_equal(stats->size, sizeof *stats);
    assert_true(stats->samples >= 20 && stats->sampled_ns > 0 && stats->bytes > 0);
    return stats->samples;
}

static struct prof_options *new_options(void)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.name = "released";
    options.hz = 200;
    options.max_depth = 100;
    return at_edge(&options, sizeof options);
}

static bool is_work(const struct prof_function *function)
{
    return strstr(function->name, "released_work"); /* a compiler may add a suffix */
}

static bool is_in_work(const struct prof_event *event)
{
    if (event->type != PROF_EVENT_SAMPLE || !is_work(event->stack->frame->function)) {
        return false;
    }
    assert_string_equal(event->stack->frame->function->module->name, "released_test");
    assert_int_equal(event->stack->depth, event->stack->caller->depth + 1);
    assert_int_equal(event->thread->tid, getpid());
    assert_string_equal(event->recording->name, "released");
    assert_int_equal(event->recording->hz, 200);
    assert_int_equal(event->recording->max_depth, 100);
    assert_string_equal(event->tags->regions[0], "request");
    assert_int_equal(event->tags->label_count, 2);
    assert_string_equal(event->tags->labels[1].value, "2");
    assert_true(event->cpu_ns > 0 && event->weight_ns == event->cpu_ns);
    return true;
}

static void assert_reads_back(const char *path, uint64_t least_samples)
{
    prof_reader *reader;
    prof_profile *profile;
    require(prof_reader_open(path, 0, &reader) == 0);
    require(prof_profile_new(reader, NULL, &profile) == 0);
    uint64_t all_ns = 0;
    uint64_t work_ns = 0;
    const struct prof_event *event;
    while (prof_reader_next(reader, &event) == PROF_NEXT_EVENT) {
        assert_in_range(event->type, PROF_EVENT_BEGIN, PROF_EVENT_END);
        assert_int_equal(prof_profile_add(profile, event), 0);
        all_ns += event->weight_ns;
        work_ns += is_in_work(event) ? event->weight_ns : 0;
    }
    const struct prof_reader_summary *summary = prof_reader_summarize(reader);
    assert_int_equal(summary->warnings, 0);
    assert_int_equal(summary->totals->weight_ns, all_ns);
    assert_true(prof_profile_totals(profile)->samples >= least_samples);
    assert_int_equal(prof_reader_recording(reader, 0)->end_reason, PROF_END_STOPPED);

    const struct prof_node *node;
    require(prof_profile_view(profile, PROF_VIEW_FLAT, &node) == 0);
    assert_int_equal(node->total_ns, all_ns);
    node = node->first_child;
    while (node && !is_work(node->function)) {
        node = node->next;
    }
    require(node);
    assert_int_equal(node->self_ns, work_ns);
    prof_profile_free(profile);
    prof_reader_close(reader);
}

TEST(it_records_to_a_file_and_reads_it)
{
    int fd = create_log("log");
    prof_recording *recording;
    assert_done(prof_start(fd, new_options(), &recording));
    uint64_t samples = work_until_sampled(recording);
    assert_done(prof_stop(recording));
    close(fd);
    assert_reads_back("log", samples);
}

TEST(it_records_to_a_directory_and_reads_it)
{
    static const struct prof_directory_options bounds = PROF_DIRECTORY_OPTIONS_INIT;
    prof_recording *recording;
    assert_done(prof_start_directory("segments", new_options(), at_edge(&bounds, sizeof bounds),
                                     &recording));
    uint64_t samples = work_until_sampled(recording);
    assert_done(prof_stop(recording));
    assert_reads_back("segments", samples);
}

TEST(it_listens_and_describes_generated_code)
{
    prof_recording *listening;
    assert_done(prof_listen("socket", new_options(), &listening));
    assert_done(prof_stop(listening));

    static const char bytes[16];
    struct prof_jit_code code = PROF_JIT_CODE_INIT;
    code.start = bytes;
    code.length = sizeof bytes;
    code.name = "generated";
    assert_done(prof_jit_add(at_edge(&code, sizeof code)));
    assert_done(prof_jit_remove(bytes));
}

TEST(a_struct_smaller_than_any_released_is_refused)
{
    struct prof_options options = {.size = sizeof options - 1};
    struct prof_directory_options bounds = {.size = sizeof bounds - 1};
    struct prof_recording_stats stats = {.size = sizeof stats - 1};
    struct prof_jit_code code = {
        .size = sizeof code - 1, .start = &code, .length = 1, .name = "generated"};
    int fd = create_log("log");
    prof_recording *recording;
    assert_int_equal(prof_enable(fd, &options), -EINVAL);
    assert_int_equal(prof_start_directory("small", NULL, &bounds, &recording), -EINVAL);
    assert_int_equal(prof_fd_stats(fd, &stats), -EINVAL);
    assert_int_equal(prof_jit_add(&code), -EINVAL);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_records_to_a_file_and_reads_it),
        cmocka_unit_test(it_records_to_a_directory_and_reads_it),
        cmocka_unit_test(it_listens_and_describes_generated_code),
        cmocka_unit_test(a_struct_smaller_than_any_released_is_refused),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
