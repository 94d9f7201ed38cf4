/* A window on a directory of segments. */
#include "format/segment_list.h"
#include "serve/window.h"
#include "text/quantity.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* How long after it was taken a sample may still be on its way to the segment. */
enum { WRITE_DELAY_MS = 300 };
/* A wait that goes on is written only this often. */
enum { WAIT_PIECE_MS = 1000 };

struct activity {
    int64_t newest_ns; /* 0 if there is no segment */
    bool is_recording;
};

static struct activity activity_of(const struct segment_list *segments)
{
    struct activity activity = {0};
    for (size_t i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        int64_t end_ns = segment->name.end[0] ? segment->end_ns : 0;
        struct stat file;
        if (!segment->name.end[0] && stat(segment->path, &file) == 0) {
            end_ns = (int64_t)ns_of_timespec(file.st_mtim);
            activity.is_recording |= segment_has_writer(segment);
        }
        activity.newest_ns = end_ns > activity.newest_ns ? end_ns : activity.newest_ns;
    }
    return activity;
}

bool window_of_directory(struct window *window, const char *path)
{
    int64_t length_ns = window->seconds * SECOND_NS;
    window->to_ns = unix_time_ns();
    window->from_ns = window->to_ns - length_ns;

    struct segment_list segments;
    if (!segment_list_load(&segments, path)) {
        snprintf(window->problem, sizeof window->problem, "cannot read the directory: %s",
                 strerror(errno));
        return false;
    }
    struct activity activity = activity_of(&segments);
    segment_list_clear(&segments);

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
