/* prof rotate: asks the recordings in a directory for a switch, and waits for it. It needs no way
 * to reach their processes: it touches a file that they watch, and watches their segments in turn.
 */
#include "base/clock.h"
#include "command/message.h"
#include "format/segment_list.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_INTERVAL_NS (5 * NS_PER_MS)
/* For file systems whose times are so coarse that a request can look like the one before. */
#define REPEAT_INTERVAL_NS (2 * NS_PER_SECOND)
/* Between two segments a recording has none open for a moment. */
#define LONGEST_SWITCH_NS (300 * NS_PER_MS)

static const char *timeout = "10s";

static void pause_briefly(void)
{
    struct timespec pause = timespec_of_ns(POLL_INTERVAL_NS);
    nanosleep(&pause, NULL);
}

static bool is_being_written(const struct segment *segment)
{
    return !segment->name.end[0] && segment_has_writer(segment);
}

/* Lists the segments that are being written. */
static int find_recordings(const char *directory, struct segment_list *segments)
{
    for (uint64_t deadline_ns = clock_now() + LONGEST_SWITCH_NS;; pause_briefly()) {
        if (!segment_list_load(segments, directory)) {
            return fail_with("cannot open %s: %s", directory, strerror(errno));
        }
        size_t count = 0;
        for (size_t i = 0; i < segments->count; i++) {
            if (is_being_written(&segments->items[i])) {
                segments->items[count++] = segments->items[i];
            } else {
                free(segments->items[i].path);
            }
        }
        segments->count = count;
        if (count > 0) {
            return STATUS_DONE;
        }
        segment_list_clear(segments);
        if (clock_now() >= deadline_ns) {
            return fail_with("nothing is recording into %s: no segment there is open", directory);
        }
    }
}

/* `flags` is O_EXCL where what has the name cannot be trusted, and has been removed. */
static int touch(const char *path, int flags)
{
    flags |= O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = open(path, flags, SEGMENT_FILE_MODE);
    /* The kernel's own idea of "now" moves only on its tick, but anyone who can write may use it.
     */
    struct timespec now = timespec_of_ns(clock_read(CLOCK_REALTIME));
    bool is_touched =
        fd >= 0 && (futimens(fd, (struct timespec[]){now, now}) == 0 || futimens(fd, NULL) == 0);
    int error = errno;
    if (fd >= 0) {
        close(fd);
    }
    return is_touched ? STATUS_DONE
                      : fail_with("cannot leave the request %s: %s", path, strerror(error));
}

static bool is_first_of_its_user(const struct segment_list *open, size_t index)
{
    size_t first = 0;
    while (open->items[first].user != open->items[index].user) {
        first++;
    }
    return first == index;
}

/* A user to whom the directory is closed watches its subdirectory instead. */
static int touch_request(const char *directory, const struct segment_list *open)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" SEGMENT_REQUEST_FILE, directory);
    int status = touch(path, 0);
    for (size_t i = 0; i < open->count && status == STATUS_DONE; i++) {
        if (open->items[i].user && is_first_of_its_user(open, i)) {
            snprintf(path, sizeof path, "%s/%s/" SEGMENT_REQUEST_FILE, directory,
                     user_directory_name(open->items[i].user).text);
            status = unlink(path) == 0 || errno == ENOENT ? touch(path, O_EXCL) : STATUS_DONE;
        }
    }
    return status;
}

static int await_switches(const char *directory, const struct segment_list *open,
                          uint64_t timeout_ns)
{
    uint64_t deadline_ns = clock_now() + timeout_ns;
    uint64_t repeat_ns = clock_now() + REPEAT_INTERVAL_NS;
    for (size_t i = 0; i < open->count; i++) {
        while (is_being_written(&open->items[i])) {
            if (clock_now() >= deadline_ns) {
                return fail_with("process %" PRIu64 " has not switched after %s; it may be "
                                 "stopped, or the disk may be full",
                                 open->items[i].name.pid, timeout);
            }
            if (clock_now() >= repeat_ns) {
                repeat_ns = NEVER;
                touch_request(directory, open);
            }
            pause_briefly();
        }
    }
    return STATUS_DONE;
}

static void print_finished(const char *directory, const struct segment_list *open)
{
    struct segment_list now;
    segment_list_load(&now, directory);
    for (size_t i = 0; i < now.count; i++) {
        for (size_t j = 0; j < open->count && now.items[i].name.end[0]; j++) {
            if (segment_is_same(&now.items[i], &open->items[j])) {
                puts(now.items[i].path);
            }
        }
    }
    segment_list_clear(&now);
}

static int run_rotate(const struct invocation *invocation)
{
    if (invocation->operand_count != 1) {
        return usage_error(invocation->command, "give one directory");
    }
    uint64_t timeout_ns;
    int status =
        command_parse_duration(invocation, "--timeout", timeout, 0, INT64_MAX, &timeout_ns);
    if (status != STATUS_DONE) {
        return status;
    }
    const char *directory = invocation->operands[0];
    struct segment_list open;
    status = find_recordings(directory, &open);
    status = status ? status : touch_request(directory, &open);
    if (status == STATUS_DONE) {
        status = await_switches(directory, &open, timeout_ns);
        print_finished(directory, &open);
    }
    segment_list_clear(&open);
    return status;
}

static const struct command_option options[] = {
    {"timeout", 0, "TIME", "how long to wait (default 10s)", &timeout, NULL},
    {0},
};

const struct command rotate_command = {
    .name = "rotate",
    .summary = "have the recordings in a directory switch to new segments",
    .usage = "[OPTIONS] DIR",
    .details = "It waits until the segments that were open are finished, and prints their paths.\n"
               "This counts as a request for the consumer timeout, and ends a pause.",
    .example = "prof export --format pprof -o last.pb.gz $(prof rotate /var/log/prof)",
    .options = options,
    .run = run_rotate,
};
