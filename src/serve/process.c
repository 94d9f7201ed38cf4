/* A window on a live process: what it sends to a viewer in that time. */
#include "export/allocate.h"
#include "serve/window.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 16, MAX_LOG_MIB = 64 };

static bool fail(struct window *window, const char *problem)
{
    snprintf(window->problem, sizeof window->problem, "%s", problem);
    return false;
}

static bool receive(struct window *window, int fd)
{
    uint64_t deadline_ns =
        clock_now() + window->seconds * NS_PER_SECOND + WRITE_DELAY_MS * NS_PER_MS;
    size_t capacity = 0;
    for (uint64_t now_ns; (now_ns = clock_now()) < deadline_ns;) {
        struct pollfd watched[] = {{fd, POLLIN, 0}, {window->client_fd, POLLRDHUP, 0}};
        poll(watched, 2, (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);
        if (watched[1].revents) {
            return fail(window, "the request was given up");
        }
        if (!watched[0].revents) {
            continue;
        }
        window->log = array_reserve(window->log, &capacity, window->log_size + READ_SIZE, 1);
        ssize_t size = read(fd, window->log + window->log_size, READ_SIZE);
        if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN)) {
            break;
        }
        window->log_size += size > 0 ? (size_t)size : 0;
        if (window->log_size > (size_t)MAX_LOG_MIB << 20) {
            return fail(window, "the process sent too much to hold; ask for fewer seconds");
        }
    }
    if (window->log_size == 0) {
        return fail(window, "the process sent nothing: it is stopped, or takes no more viewers");
    }
    return true;
}

bool window_of_process(struct window *window, const char *target)
{
    window->from_ns = unix_time_ns();
    window->to_ns = window->from_ns + window->seconds * SECOND_NS;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", target);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        snprintf(window->problem, sizeof window->problem, "cannot connect to %s: %s", target,
                 strerror(errno));
        close(fd);
        return false;
    }
    bool is_received = receive(window, fd);
    close(fd);
    /* A process that ended early stands for only that part of the time. */
    int64_t now_ns = unix_time_ns();
    if (now_ns > window->from_ns && now_ns < window->to_ns) {
        window->to_ns = now_ns;
    }
    return is_received;
}
