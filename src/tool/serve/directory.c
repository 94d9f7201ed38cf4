/* A window on a directory of segments. */
#include "format/segment_file.h"
#include "serve/window.h"
#include "text/quantity.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long after it was taken a sample may still be on its way to the segment. */
enum { WRITE_DELAY_MS = 300 };
/* A wait that goes on is written only this often. */
enum { WAIT_PIECE_MS = 1000 };

struct activity {
    int64_t newest_ns; /* 0 if there is no segment */
    bool is_recording;
};

static int64_t parse_stamp(const char *stamp)
{
    struct tm fields = {0};
    const char *fraction = strptime(stamp, "%Y%m%dT%H%M%S.", &fields);
    int64_t seconds = fraction ? timegm(&fields) : 0;
    if (seconds <= 0 || seconds >= INT64_MAX / SECOND_NS - 1) {
        return 0;
    }
    return seconds * SECOND_NS + strtol(fraction, NULL, 10) % 1000 * MILLISECOND_NS;
}

/* A writer holds a lock on its segment. The pid in the name may be of another namespace. */
static bool writer_is_alive(DIR *directory, const char *name)
{
    int fd = openat(dirfd(directory), name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    bool is_locked = segment_claimed_size(fd) > 0;
    close(fd);
    return is_locked;
}

static struct activity look_at_segments(DIR *directory)
{
    struct activity activity = {0};
    for (const struct dirent *entry; (entry = readdir(directory));) {
        int64_t end_ns = 0;
        struct stat file;
        struct segment_name name;
        if (!segment_name_parse(entry->d_name, &name)) {
            continue;
        }
        if (name.end[0]) {
            end_ns = parse_stamp(name.end);
        } else if (fstatat(dirfd(directory), entry->d_name, &file, 0) == 0) {
            end_ns = file.st_mtim.tv_sec * SECOND_NS + file.st_mtim.tv_nsec;
            activity.is_recording |= writer_is_alive(directory, entry->d_name);
        }
        if (end_ns > activity.newest_ns) {
            activity.newest_ns = end_ns;
        }
    }
    return activity;
}

bool window_of_directory(struct window *window, const char *path)
{
    int64_t length_ns = window->seconds * SECOND_NS;
    window->to_ns = unix_time_ns();
    window->from_ns = window->to_ns - length_ns;

    DIR *directory = opendir(path);
    if (!directory) {
        snprintf(window->problem, sizeof window->problem, "cannot read the directory: %s",
                 strerror(errno));
        return false;
    }
    struct activity activity = look_at_segments(directory);
    closedir(directory);

    if (activity.newest_ns == 0) {
        snprintf(window->problem, sizeof window->problem, "the directory holds no segment");
        return false;
    }
    if (activity.is_recording || activity.newest_ns > window->to_ns - SECOND_NS) {
        int delay_ms = WRITE_DELAY_MS + (window->is_wall ? WAIT_PIECE_MS : 0);
        poll(&(struct pollfd){.fd = window->client_fd, .events = POLLRDHUP}, 1, delay_ms);
    }
    if (activity.is_recording) {
        return true;
    }
    if (window->may_be_old && activity.newest_ns < window->to_ns) {
        window->from_ns = activity.newest_ns - length_ns;
    }
    if (activity.newest_ns < window->from_ns) {
        snprintf(window->problem, sizeof window->problem,
                 "nothing has recorded into the directory in the last %u s; its newest data is "
                 "from %s",
                 window->seconds, clock_text(activity.newest_ns).text);
        return false;
    }
    return true;
}
