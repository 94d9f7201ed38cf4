/* The stretch of time that one request is about, and where its log comes from. */
#ifndef PROF_SERVE_WINDOW_H
#define PROF_SERVE_WINDOW_H

#include "base/clock.h"
#include "base/table.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Signed, like the reader's times. */
#define SECOND_NS ((int64_t)NS_PER_SECOND)

static inline int64_t unix_time_ns(void)
{
    return (int64_t)clock_read(CLOCK_REALTIME);
}

struct window {
    /* Asked for. */
    unsigned seconds;
    bool has_waits;
    bool may_be_old; /* if recording has ended, take its last seconds */
    int client_fd;   /* waiting ends when this socket is closed */
    /* Found. */
    int64_t from_ns;
    int64_t to_ns;
    char *log; /* from a live process, in the pool */
    size_t log_size;
    size_t log_capacity;
    struct table caveats; /* sentences: how it differs from what was asked for */
    char problem[512];
};

/* The seconds before now. Returns false with `problem` set if nothing recorded them. */
bool window_of_directory(struct window *window, const char *path);

bool directory_is_recording(const char *path);

/* The seconds from now on. Returns false with `problem` set if the process cannot be watched. */
bool window_of_process(struct window *window, const char *target);

#endif
