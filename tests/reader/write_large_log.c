/*
 * Writes a log for measuring the reader:  write_large_log SAMPLES STACKS RECORDINGS >large.log
 * Stacks are 30 deep and drawn evenly, and eight threads take turns.
 */
#include "base/hash.h"
#include "support/log_builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FUNCTIONS = 5000, DEPTH = 30, BRANCHING_DEPTH = 10, THREADS = 8, SAMPLES_PER_TURN = 25 };

static struct log_function functions[FUNCTIONS];

static void name_functions(void)
{
    static const struct log_module module = {.path = "/bin/app", .end = FUNCTIONS * 256};
    static char names[FUNCTIONS][32];
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        snprintf(names[i], sizeof names[i], "function_%" PRIu32, i);
        functions[i] =
            (struct log_function){.key = i, .module = &module, .name = names[i], .start = i * 256};
    }
}

/* The innermost frames branch four ways each, by the digits of the stack's number. */
static void add_sample(struct test_recording *recording, uint64_t stack)
{
    struct log_frame frames[DEPTH];
    for (unsigned i = 0; i < DEPTH; i++) {
        uint64_t branch = i < BRANCHING_DEPTH ? stack >> 2 * i : 0;
        frames[i] = (struct log_frame){&functions[hash_number(branch * DEPTH + i) % FUNCTIONS],
                                       (uint32_t)(branch % 4), i > 0};
    }
    test_event(recording, NULL,
               (struct log_event){
                   .type = RECORD_SAMPLE, .weight_us = 1000, .stack = {frames, DEPTH, false}});
}

int main(int argc, char **argv)
{
    uint64_t counts[3] = {0};
    for (int i = 0; argc == 4 && i < 3; i++) {
        counts[i] = strtoull(argv[i + 1], NULL, 10);
    }
    if (!counts[0] || !counts[1] || !counts[2]) {
        fputs("Usage: write_large_log SAMPLES STACKS RECORDINGS >large.log\n", stderr);
        return 2;
    }
    name_functions();
    uint64_t done = 0;
    for (uint64_t r = 1; r <= counts[2]; r++) {
        struct test_log log = {0};
        struct test_recording *recording = test_recording_begin(&log, "", NULL);
        for (; done < counts[0] * r / counts[2]; done++) {
            uint64_t turn = done / SAMPLES_PER_TURN;
            test_set_thread(recording, TEST_PID + (uint32_t)(turn % THREADS), "worker");
            recording->number = 1 + turn / THREADS * SAMPLES_PER_TURN + done % SAMPLES_PER_TURN;
            add_sample(recording, hash_number(done) % counts[1]);
        }
        test_recording_end(recording);
        fwrite(log.bytes, 1, log.size, stdout);
        test_log_clear(&log);
    }
    return fflush(stdout) != 0 || ferror(stdout);
}
