/* A window on a live process: what it sends to a viewer in that time. */
#include "base/pool.h"
#include "command/target.h"
#include "serve/window.h"
#include "text/quantity.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16, MAX_LOG_SIZE = 64 << 20, FINISHING_SECONDS = 2 };

enum outcome { TIME_IS_UP, LOG_HAS_ENDED, CLIENT_HAS_LEFT, LOG_IS_TOO_LARGE };

static enum outcome receive(struct window *window, int fd, unsigned seconds)
{
    uint64_t deadline_ns = clock_now() + seconds * NS_PER_SECOND;
    for (uint64_t now_ns; (now_ns = clock_now()) < deadline_ns;) {
        struct pollfd watched[] = {{fd, POLLIN, 0}, {window->client_fd, POLLRDHUP, 0}};
        poll(watched, 2, (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);
        if (watched[1].revents) {
            return CLIENT_HAS_LEFT;
        }
        if (!watched[0].revents) {
            continue;
        }
        window->log =
            pool_reserve(window->log, &window->log_capacity, window->log_size + READ_SIZE, 1);
        ssize_t size = read(fd, window->log + window->log_size, READ_SIZE);
        if (size > 0) {
            window->log_size += (size_t)size;
        } else if (size == 0 || errno != EINTR) {
            return LOG_HAS_ENDED;
        }
        if (window->log_size > MAX_LOG_SIZE) {
            return LOG_IS_TOO_LARGE;
        }
    }
    return TIME_IS_UP;
}

/* Returns NULL, or what went wrong. */
static const char *watch(struct window *window, int fd)
{
    window->from_ns = unix_time_ns();
    enum outcome outcome = receive(window, fd, window->seconds);
    window->to_ns = unix_time_ns();
    if (outcome == LOG_HAS_ENDED) {
        char caveat[sizeof window->problem];
        snprintf(caveat, sizeof caveat,
                 "the process ended or stopped listening after %s of the %u s that were asked for",
                 duration_text((uint64_t)(window->to_ns - window->from_ns)).text, window->seconds);
        table_add_text(&window->caveats, caveat);
    }
    if (outcome == TIME_IS_UP) {
        target_finish(fd);
        outcome = receive(window, fd, FINISHING_SECONDS);
    }
    switch (outcome) {
    case TIME_IS_UP:
        return "the process did not finish its recording; is it stopped?";
    case CLIENT_HAS_LEFT:
        return "the request was given up";
    case LOG_IS_TOO_LARGE:
        return "the process sent too much to hold; ask for fewer seconds";
    default:
        return window->log_size == 0 ? target_refusal : NULL;
    }
}

static void hang_up(void *fd)
{
    close((int)(intptr_t)fd);
}

bool window_of_process(struct window *window, const char *target)
{
    struct target_problem refusal;
    const char *problem = refusal.text;
    int fd = target_connect_or_sample(target, &refusal);
    if (fd >= 0) {
        void *connection = pool_defer(hang_up, (void *)(intptr_t)fd);
        problem = watch(window, fd);
        pool_free(connection);
    }
    if (problem) {
        snprintf(window->problem, sizeof window->problem, "%s", problem);
    }
    return problem == NULL;
}
