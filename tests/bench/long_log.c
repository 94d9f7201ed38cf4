/* Writes a log of any length over the same 20,000 stacks. Usage: long_log PATH SAMPLES */
#include "writer/encoder.h"

#include <stdio.h>
#include <stdlib.h>

enum { FUNCTIONS = 2000, STACKS = 20000, DEPTH = 24, SHARED_DEPTH = 21 };

static bool write_chunk(void *file, const uint8_t *chunk, size_t size, bool is_last)
{
    (void)is_last;
    return fwrite(chunk, 1, size, file) == size;
}

int main(int argc, char **argv)
{
    static struct log_function functions[FUNCTIONS];
    static char names[FUNCTIONS][24];
    static struct encoder encoder;
    FILE *file = argc == 3 ? fopen(argv[1], "wb") : NULL;
    if (!file) {
        return 2;
    }
    for (uint32_t i = 0; i < FUNCTIONS; i++) {
        snprintf(names[i], sizeof names[i], "function_%u", i);
        functions[i] = (struct log_function){.key = i + 1, .name = names[i], .start = 64 * i};
    }
    struct log_header header = {.recording_id = 1, .process_key = 1, .pid = 1, .hz = 1000};
    encoder_init(&encoder, &header, (struct chunk_sink){write_chunk, file});

    struct log_thread thread = {.serial = 1, .tid = 1, .name = "main"};
    struct log_frame frames[DEPTH];
    struct log_event event = {.type = RECORD_SAMPLE, .weight_us = 1000, .thread = &thread};
    event.stack = (struct log_stack){frames, DEPTH, false};
    unsigned seed = 1;
    for (long samples = atol(argv[2]); samples > 0; samples--) {
        unsigned stack = (unsigned)rand_r(&seed) % STACKS;
        for (unsigned level = 0; level < DEPTH; level++) {
            unsigned choice = level < SHARED_DEPTH ? stack % 50 : stack * (level + 7) / 50;
            frames[DEPTH - 1 - level] =
                (struct log_frame){&functions[(choice + level) % FUNCTIONS], 8, true};
        }
        event.time_ns += 1000000;
        event.number++;
        encoder_add(&encoder, &event);
    }
    encoder_end(&encoder, event.time_ns, END_STOPPED);
    return fclose(file) != 0;
}
