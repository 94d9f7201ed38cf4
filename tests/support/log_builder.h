/*
 * Makes logs with known content, through the real encoder:
 *
 *     struct test_log log = {0};
 *     struct test_recording *recording = test_recording_begin(&log, "load", NULL);
 *     test_sample(recording, "main;parse", 4000);
 *     test_recording_end(recording);
 *     test_log_save(&log, "a.log");
 *
 * A stack is written from its root. It is truncated if it starts with "?;". A frame "js:name" is
 * JIT code, "lua:name" is script code, and a frame "-" has no name.
 */
#ifndef TESTS_SUPPORT_LOG_BUILDER_H
#define TESTS_SUPPORT_LOG_BUILDER_H

#include "writer/encoder.h"

#define TEST_START_NS UINT64_C(1769860800000000000) /* 2026-01-31T12:00:00Z */

enum { TEST_PID = 100, TEST_MAX_FUNCTIONS = 4096, TEST_MAX_TAGS_SIZE = 1024 };

struct test_log {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    size_t chunk_count;
};

struct test_recording {
    struct encoder encoder;
    struct test_log *log; /* may be changed between chunks */
    /* These go into the events that follow, and may be changed at any time. */
    uint64_t time_us; /* since the start; each event moves it on by its weight */
    uint64_t number;  /* each event adds one, unless it is 0 */
    struct log_thread thread;
    struct log_context context;

    uint8_t context_text[TEST_MAX_TAGS_SIZE];
    uint32_t function_count;
    struct log_function functions[TEST_MAX_FUNCTIONS];
};

/* A header with a new recording id, for the process TEST_PID, "/bin/app", at TEST_START_NS. */
struct log_header test_header(void);

/* `header` may be NULL. The thread is "main", with the process's id. */
struct test_recording *test_recording_begin(struct test_log *log, const char *name,
                                            const struct log_header *header);

/* These free the recording. */
void test_recording_end(struct test_recording *recording);
void test_recording_abandon(struct test_recording *recording); /* with no end record */

void test_flush(struct test_recording *recording);
void test_end_segment(struct test_recording *recording);

void test_set_thread(struct test_recording *recording, uint32_t tid, const char *name);

/* Such as "outer/inner" and "key=value,other=1". */
void test_set_tags(struct test_recording *recording, const char *regions, const char *labels);

void test_sample(struct test_recording *recording, const char *stack, uint64_t weight_us);
void test_wait(struct test_recording *recording, const char *stack, uint64_t duration_us);
void test_loss(struct test_recording *recording, enum loss_reason reason, uint64_t weight_us);

/* Any event. Its time, number, thread, context and, unless `stack` is NULL, stack are filled in. */
void test_event(struct test_recording *recording, const char *stack, struct log_event event);

void test_log_append(struct test_log *log, const void *bytes, size_t size);

/* A chunk with a good checksum around any payload. */
void test_log_add_chunk(struct test_log *log, uint8_t major, uint64_t recording_id, uint32_t number,
                        const void *payload, size_t size);

/* Writes the log to a file, and empties it. */
void test_log_save(struct test_log *log, const char *path);
void test_log_clear(struct test_log *log);

#endif
