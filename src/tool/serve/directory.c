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

/* A shortfall below this is the switch between two segments, or the time that asking took. */
enum { NOTABLE_GAP_MS = 250 };

/* When a segment's data ends; `now_ns` if it is being written. 0 if it has gone. */
static int64_t end_of(const struct segment *segment, int64_t now_ns)
{
    struct stat file;
    if (segment->name.end[0]) {
        return segment->end_ns;
    }
    if (stat(segment->path, &file) != 0) {
        return 0;
    }
    return segment_has_writer(segment) ? now_ns : (int64_t)ns_of_timespec(file.st_mtim);
}

struct activity {
    int64_t newest_ns; /* 0 if there is no segment */
    bool is_recording;
    int64_t recorded_ns; /* how much of the time from `from_ns` until `now_ns` segments cover */
};

/* Returns false with errno set. */
static bool find_activity(const char *path, int64_t from_ns, int64_t now_ns,
                          struct activity *activity)
{
    struct segment_list segments;
    *activity = (struct activity){0};
    if (!segment_list_load(&segments, path)) {
        return false;
    }
    for (size_t i = 0; i < segments.count; i++) {
        const struct segment *segment = &segments.items[i];
        int64_t end_ns = end_of(segment, now_ns);
        activity->is_recording |= !segment->name.end[0] && end_ns == now_ns;
        activity->newest_ns = end_ns > activity->newest_ns ? end_ns : activity->newest_ns;
        from_ns = segment->start_ns > from_ns ? segment->start_ns : from_ns;
        end_ns = end_ns < now_ns ? end_ns : now_ns;
        if (end_ns > from_ns) {
            activity->recorded_ns += end_ns - from_ns;
            from_ns = end_ns;
        }
    }
    segment_list_clear(&segments);
    return true;
}

bool directory_is_recording(const char *path)
{
    struct activity activity;
    return find_activity(path, 0, unix_time_ns(), &activity) && activity.is_recording;
}

static void add_caveats(struct window *window, const struct activity *activity)
{
    char caveat[sizeof window->problem];
    if (!activity->is_recording) {
        snprintf(caveat, sizeof caveat,
                 "nothing records into the directory now; its newest data is from %s",
                 clock_text(activity->newest_ns).text);
        table_add_text(&window->caveats, caveat);
    }
    if (activity->recorded_ns < window->seconds * SECOND_NS - (int64_t)ns_of_ms(NOTABLE_GAP_MS)) {
        snprintf(caveat, sizeof caveat, "only %s of the %u s that were asked for were recorded",
                 duration_text((uint64_t)activity->recorded_ns).text, window->seconds);
        table_add_text(&window->caveats, caveat);
    }
}

bool window_of_directory(struct window *window, const char *path)
{
    int64_t length_ns = window->seconds * SECOND_NS;
    window->to_ns = unix_time_ns();
    window->from_ns = window->to_ns - length_ns;

    struct activity activity;
    if (!find_activity(path, window->from_ns, window->to_ns, &activity)) {
        snprintf(window->problem, sizeof window->problem, "cannot read the directory: %s",
                 strerror(errno));
        return false;
    }
    if (activity.newest_ns == 0) {
        snprintf(window->problem, sizeof window->problem, "the directory holds no segment");
        return false;
    }
    if (activity.newest_ns > window->to_ns - SECOND_NS) {
        int delay_ms = WRITE_DELAY_MS + (window->has_waits ? WAIT_PIECE_MS : 0);
        poll(&(struct pollfd){.fd = window->client_fd, .events = POLLRDHUP}, 1, delay_ms);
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
    /* Again, as the window may have moved, and recording may have ended during the delay. */
    if (find_activity(path, window->from_ns, window->to_ns, &activity)) {
        add_caveats(window, &activity);
    }
    return true;
}
