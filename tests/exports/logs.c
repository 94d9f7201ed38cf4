#include "exports/logs.h"

#include "format/span_buckets.h"
#include "support/log_builder.h"
#include "support/scratch.h"
#include "support/test.h"

#include <stdio.h>

enum { SAMPLE_US = 4000, SECOND_US = 1000000, FUNCTION_SIZE = 0x100 };

static const struct log_module libz = {
    .key = 2, .path = "/lib/libz.so.1", .bias = 0x7f0000000000, .end = 0x20000};

static void add_samples(struct test_recording *recording, const char *stack, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        test_sample(recording, stack, SAMPLE_US);
    }
}

/* Stacks that name it later get this function, instead of one of the builder's own. */
static struct log_function *define_function(struct test_recording *recording, const char *name,
                                            const struct log_module *module)
{
    struct log_function *function = &recording->functions[recording->function_count++];
    *function = (struct log_function){.key = recording->function_count,
                                      .name = strdup(name),
                                      .module = module,
                                      .start = module->start +
                                               FUNCTION_SIZE * (uint64_t)recording->function_count};
    return function;
}

/* The leaf comes first. */
static void add_sample_of_frames(struct test_recording *recording, const struct log_frame *frames,
                                 uint32_t depth)
{
    struct log_event event = {.type = RECORD_SAMPLE, .weight_us = SAMPLE_US};
    event.stack = (struct log_stack){.frames = frames, .depth = depth};
    test_event(recording, NULL, event);
}

static void save(struct test_recording *recording, const char *path)
{
    struct test_log *log = recording->log;
    test_recording_end(recording);
    test_log_save(log, path);
}

static void add_script_work(struct test_recording *recording, unsigned sample_count)
{
    test_set_thread(recording, TEST_PID + 1, "worker");
    recording->time_us = SECOND_US;
    recording->number = 1;
    add_samples(recording, "work;run;lua:update;run;js:trace", sample_count);
}

void write_shop_log(const char *path, int64_t start_ns)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.start_unix_ns = (uint64_t)start_ns;
    header.flags = HEADER_WALL;
    strcpy(header.command, "./shop --serve");
    struct test_recording *all = test_recording_begin(&log, "all", &header);
    define_function(all, "inflate", &libz);
    all->number = 1;
    test_set_tags(all, "request", "type=get");
    add_samples(all, "main;handle;parse", 150);
    test_set_tags(all, "request/db", "type=post");
    add_samples(all, "main;handle;query", 100);
    test_set_tags(all, "", "");
    test_wait(all, "main;poll", SECOND_US);

    add_script_work(all, 100);
    add_samples(all, "work;walk;walk;walk", 50);
    add_samples(all, "?;inflate", 25);
    test_loss(all, LOSS_RING_FULL, 40000);
    test_loss(all, LOSS_NOT_COVERED, 60000);
    all->time_us = 0;
    all->number = 1;
    test_wait(all, "work;sleep", SECOND_US);
    all->time_us = 2 * SECOND_US;
    test_recording_end(all);

    header.recording_id++;
    header.flags = 0;
    struct test_recording *inner = test_recording_begin(&log, "inner", &header);
    add_script_work(inner, 50);
    save(inner, path);
}

static void write_hostile_log(const char *path)
{
    static const struct log_module module = {.key = 2, .path = HOSTILE_NAME, .end = 0x1000};
    struct test_log log = {0};
    struct log_header header = test_header();
    strcpy(header.command, HOSTILE_NAME);
    struct test_recording *recording = test_recording_begin(&log, HOSTILE_NAME, &header);
    test_set_thread(recording, TEST_PID, HOSTILE_THREAD);

    /* A region, a key and a value. */
    recording->context = (struct log_context){.text = recording->context_text, .region_count = 1};
    for (int i = 0; i < 3; i++) {
        char *end = (char *)recording->context_text + recording->context.size;
        recording->context.size +=
            (uint32_t)sprintf(end, "%c%s", (int)strlen(HOSTILE_NAME), HOSTILE_NAME);
    }

    struct log_function *leaf = define_function(recording, HOSTILE_NAME, &module);
    leaf->file = HOSTILE_NAME;
    struct log_frame frames[] = {{.function = leaf},
                                 {define_function(recording, "main", &module), 1, true}};
    for (int i = 0; i < 10; i++) {
        add_sample_of_frames(recording, frames, COUNT_OF(frames));
    }
    struct log_event note = {.type = RECORD_NOTE, .note = {NOTE_MISSING_ABILITY, 0, HOSTILE_NAME}};
    test_event(recording, NULL, note);
    save(recording, path);
}

void write_run_log(const char *path, struct run_shape shape)
{
    static const char *const names[] = {"main", "parse", "query", "render"};
    struct log_module module = {
        .key = 2,
        .path = "/bin/shop",
        .start = 0x1000 * (uint64_t)shape.build,
        .end = 0x100000,
        .build_id_size = 1,
        .build_id = {(uint8_t)shape.build},
    };
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        define_function(recording, names[i], &module);
    }
    add_samples(recording, "main;parse", shape.parse);
    add_samples(recording, "main;query", shape.query);
    add_samples(recording, "main;render", shape.render);
    save(recording, path);
}

static struct log_function *define_script_function(struct test_recording *recording)
{
    struct log_function *step = define_function(recording, "step", &libz);
    *step = (struct log_function){.key = step->key,
                                  .kind = FUNCTION_SCRIPT,
                                  .name = step->name,
                                  .file = "step.lua",
                                  .line = 10};
    return step;
}

static void add_script_lines(struct test_recording *recording)
{
    static const char source[] = "secret = 1\n\n\n\n\n\n\n\n\n"
                                 "function step(n)\r\n"
                                 "\tlocal tag = '</script><img src=x onerror=alert(1)>\x1b\xff'\n"
                                 "  spin(n)\n"
                                 "  if n > 0 then\n"
                                 "    step(n - 1)\n"
                                 "  end\n"
                                 "end\n\n\n\n\n\n\n"
                                 "secret = 2";
    write_file("step.lua", source, strlen(source));
    const struct log_function *step = define_script_function(recording);
    struct log_frame caller = {&recording->functions[0], 1, true};
    for (int i = 0; i < 15; i++) {
        add_sample_of_frames(recording, (struct log_frame[]){{step, 12, false}, caller}, 2);
    }
    for (int i = 0; i < 10; i++) {
        add_sample_of_frames(recording,
                             (struct log_frame[]){{step, 12, false}, {step, 14, false}, caller}, 3);
    }
}

static void add_mill_waits(struct test_recording *recording)
{
    struct log_event wait = {.type = RECORD_WAIT, .weight_us = 400000};
    test_set_thread(recording, TEST_PID + 1, "worker");
    recording->time_us = SECOND_US / 2;
    wait.wait.state = WAIT_ON_MUTEX;
    wait.wait.holder_tid = TEST_PID;
    wait.wait.lock_address = 0x5000;
    test_event(recording, "work;update;lock", wait);
    wait = (struct log_event){.type = RECORD_WAIT, .weight_us = 100000, .wait.state = WAIT_FOR_CPU};
    test_event(recording, "work", wait);
    test_wait(recording, "work;sleep", SECOND_US / 2 - 50000);
    wait = (struct log_event){.type = RECORD_WAIT, .weight_us = 50000, .wait.state = WAIT_BLOCKED};
    wait.wait.is_on_disk = true;
    test_event(recording, "work;sleep", wait);
}

void write_mill_log(const char *path)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_WALL;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    recording->time_us = SECOND_US / 2;
    define_function(recording, "main", &libz);
    test_set_tags(recording, "", "tenant=zeta");
    add_samples(recording, "main;update;crunch", 100);
    test_set_tags(recording, "", "tenant=alpha,job=sync");
    add_samples(recording, "main;update", 50);
    test_set_tags(recording, "", "");
    add_samples(recording, "main;ping;pong;ping;pong", 50);
    test_set_tags(recording, "", "tenant=mid");
    add_samples(
        recording,
        "main;mill::Sieve<std::basic_string<char, std::char_traits<char> >, int>::sift(int)", 25);
    test_set_tags(recording, "", "");
    add_script_lines(recording);
    add_mill_waits(recording);

    strcpy(header.command, "sh");
    header.flags |= HEADER_MODES;
    for (uint32_t pid = 200; pid < 225; pid++) {
        test_recording_end(recording);
        header.recording_id += 1000;
        header.process_key = header.pid = pid;
        recording = test_recording_begin(&log, "", &header);
        test_set_thread(recording, pid, "sh");
        recording->time_us = 600000;
        test_event(
            recording, "glob",
            (struct log_event){.type = RECORD_SAMPLE, .weight_us = 4000, .is_in_kernel = true});
    }
    save(recording, path);
}

void write_long_log(const char *path)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_WALL;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    for (unsigned i = 0; i < 300000; i++) {
        add_samples(recording, i % 2 ? "main;query" : "main;parse", 1);
    }
    test_set_thread(recording, TEST_PID + 1, "worker");
    recording->time_us = 7000;
    test_wait(recording, "work;sleep", 1000 * (uint64_t)SECOND_US);
    save(recording, path);
}

void write_lines_log(const char *path, unsigned count)
{
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    const struct log_function *step = define_script_function(recording);
    for (unsigned i = 1; i < count + 1000; i++) {
        add_sample_of_frames(recording, &(struct log_frame){step, i < count ? i : count, false}, 1);
    }
    save(recording, path);
}

void write_large_log(const char *path)
{
    enum { STACKS = 100000, FUNCTIONS = 4000, TRUNK = 9, MAX_DEPTH = 30, BRANCHES = 4 };
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        char name[32];
        snprintf(name, sizeof name, "function_%u", i);
        define_function(recording, name, &libz);
    }
    for (unsigned stack = 0; stack < STACKS; stack++) {
        /* The trunk spells the stack's number in base 4, which makes it distinct. */
        struct log_frame frames[MAX_DEPTH];
        uint32_t depth = TRUNK + 1 + stack % (MAX_DEPTH - TRUNK);
        unsigned function = 0;
        unsigned digits = stack;
        for (uint32_t i = depth; i-- > 0; digits /= BRANCHES) {
            function = (function * 7 + digits % BRANCHES + 1) % FUNCTIONS;
            frames[i] = (struct log_frame){&recording->functions[function], 1, i > 0};
        }
        add_sample_of_frames(recording, frames, depth);
    }
    save(recording, path);
}

void write_deep_log(const char *path)
{
    static struct log_frame frames[8000];
    struct test_log log = {0};
    struct test_recording *recording = test_recording_begin(&log, "", NULL);
    const struct log_function *walk = define_function(recording, "walk", &libz);
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        frames[i] = (struct log_frame){walk, 1, i > 0};
    }
    add_sample_of_frames(recording, frames, COUNT_OF(frames));
    save(recording, path);
}

/* Spans have a series of numbers of their own. */
static void add_span_event(struct test_recording *recording, struct log_event event)
{
    event.time_ns = recording->encoder.writer.header.start_monotonic_ns + recording->time_us * 1000;
    event.number = recording->time_us * 4 + recording->context.region_count * 2 + event.type % 2;
    event.thread = &recording->thread;
    event.context = recording->context;
    encoder_add(&recording->encoder, &event);
}

/* With a `count`, it is the last of so many, all alike. */
static void end_pass(struct test_recording *recording, uint64_t id, uint64_t ms, uint32_t count)
{
    uint64_t ns = ms * 1000000;
    struct log_bucket bucket = {span_bucket_of(ns), count};
    struct log_span_counts counts = {count * ms * 1000,  count * ns, ns, 1000,
                                     .buckets = &bucket, 1};
    add_span_event(recording, (struct log_event){RECORD_SPAN, .span = {id, ns}});
    if (count) {
        add_span_event(recording, (struct log_event){RECORD_SPAN_COUNTS, .counts = counts});
    }
}

static void enter_pass(struct test_recording *recording, const char *regions, const char *labels,
                       const uint64_t *ids)
{
    test_set_tags(recording, regions, labels);
    recording->context.span_ids = ids;
}

void write_passes_log(const char *path)
{
    struct test_log log = {0};
    struct log_header header = test_header();
    header.flags = HEADER_WALL | HEADER_SPANS;
    struct test_recording *recording = test_recording_begin(&log, "", &header);
    uint64_t ids[] = {0, 1000};
    enter_pass(recording, "request", "route=/cart", ids);
    while (++ids[0] <= 100) {
        test_sample(recording, "main;handle;parse", 4000);
        end_pass(recording, ids[0], 4, ids[0] == 100 ? 100 : 0);
    }
    enter_pass(recording, "request", "route=/search", ids);
    test_sample(recording, "main;handle;parse", 4000);
    enter_pass(recording, "request/db", "route=/search", ids);
    for (int i = 0; i < 9; i++) {
        test_sample(recording, "main;handle;query", 4000);
    }
    end_pass(recording, ids[1], 36, 1);
    enter_pass(recording, "request", "route=/search", ids);
    end_pass(recording, ids[0]++, 40, 1);

    recording->time_us = 492000;
    test_sample(recording, "main;handle;spin", 4000);
    test_sample(recording, "main;handle;spin", 4000);
    recording->time_us++;
    add_span_event(recording, (struct log_event){RECORD_SPAN,
                                                 .span = {ids[0]++, 8000000, 0, SPAN_UNFINISHED}});

    /* Its wait comes after its end, and seems to have begun before it. */
    test_set_thread(recording, 101, "worker");
    enter_pass(recording, "request", "route=/cart", ids);
    recording->time_us = 500000;
    end_pass(recording, ids[0], 100, 1);
    recording->time_us = 390000;
    test_event(recording, "work;handle;lock",
               (struct log_event){RECORD_WAIT, .weight_us = 110000,
                                  .wait = {WAIT_ON_MUTEX, TEST_PID, 110000, 0x5000}});
    test_recording_end(recording);
    test_log_save(&log, path);
}

void write_common_logs(void)
{
    write_passes_log("passes.log");
    write_shop_log("shop.log", TEST_START_NS);
    write_hostile_log("hostile.log");
    write_run_log("empty.log", (struct run_shape){0});
    write_run_log("before.log", (struct run_shape){0, 900, 500, 300});
    write_run_log("after.log", (struct run_shape){1, 300, 510, 600});
}

int logs_enter(void **state)
{
    int error = scratch_enter(state);
    if (error == 0) {
        write_common_logs();
    }
    return error;
}
