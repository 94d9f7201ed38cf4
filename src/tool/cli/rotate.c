/* prof rotate: asks the recordings in a directory for a switch, and waits for it. It needs no way
 * to reach their processes: it touches a file that they watch, and watches their segments in turn.
 */
#include "base/clock.h"
#include "base/pool.h"
#include "base/units.h"
#include "command/message.h"
#include "format/segment_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOOK_INTERVAL_NS (5 * NS_PER_MS)
/* For file systems whose times are so coarse that a request can look like the one before. */
#define REPEAT_INTERVAL_NS (2 * NS_PER_SECOND)
/* Between two segments a recording has none open for a moment. */
#define LONGEST_SWITCH_NS (300 * NS_PER_MS)

static const char *timeout = "10s";

struct watch {
    const char *path;
    DIR *directory;
    struct segment_name *segments; /* those that were open */
    size_t count;
    size_t capacity;
};

static void pause_briefly(void)
{
    struct timespec pause = timespec_of_ns(LOOK_INTERVAL_NS);
    nanosleep(&pause, NULL);
}

static bool is_being_written(const struct watch *watch, const struct segment_name *segment)
{
    char name[SEGMENT_NAME_SIZE];
    segment_name_format(segment, name);
    int fd = openat(dirfd(watch->directory), name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return errno == EACCES;
    }
    bool is_claimed = segment_claimed_size(fd) > 0;
    close(fd);
    return is_claimed;
}

static bool next_segment(DIR *directory, struct segment_name *segment)
{
    const struct dirent *entry;
    do {
        entry = readdir(directory);
    } while (entry && !segment_name_parse(entry->d_name, segment));
    return entry != NULL;
}

static void list_open_segments(struct watch *watch)
{
    rewinddir(watch->directory);
    struct segment_name segment;
    while (next_segment(watch->directory, &segment)) {
        if (segment.end[0] || !is_being_written(watch, &segment)) {
            continue;
        }
        watch->segments =
            pool_reserve(watch->segments, &watch->capacity, watch->count + 1, sizeof segment);
        watch->segments[watch->count++] = segment;
    }
}

static void find_recordings(struct watch *watch)
{
    uint64_t deadline_ns = clock_now() + LONGEST_SWITCH_NS;
    for (list_open_segments(watch); watch->count == 0 && clock_now() < deadline_ns;
         list_open_segments(watch)) {
        pause_briefly();
    }
}

static int touch_request(const struct watch *watch)
{
    int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = openat(dirfd(watch->directory), SEGMENT_REQUEST_FILE, flags, 0666);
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
                      : fail_with("cannot leave the request %s/" SEGMENT_REQUEST_FILE ": %s",
                                  watch->path, strerror(error));
}

static int await_switches(const struct watch *watch, uint64_t timeout_ns)
{
    uint64_t deadline_ns = clock_now() + timeout_ns;
    uint64_t repeat_ns = clock_now() + REPEAT_INTERVAL_NS;
    for (size_t i = 0; i < watch->count; i++) {
        while (is_being_written(watch, &watch->segments[i])) {
            if (clock_now() >= deadline_ns) {
                return fail_with("process %" PRIu64 " has not switched after %s; it may be "
                                 "stopped, or the disk may be full",
                                 watch->segments[i].pid, timeout);
            }
            if (clock_now() >= repeat_ns) {
                repeat_ns = NEVER;
                touch_request(watch);
            }
            pause_briefly();
        }
    }
    return STATUS_DONE;
}

static void print_finished(const struct watch *watch)
{
    const char *slash = watch->path[strlen(watch->path) - 1] == '/' ? "" : "/";
    rewinddir(watch->directory);
    struct segment_name segment;
    while (next_segment(watch->directory, &segment)) {
        for (size_t i = 0; i < watch->count && segment.end[0]; i++) {
            const struct segment_name *was_open = &watch->segments[i];
            if (segment.pid == was_open->pid && segment.number == was_open->number &&
                strcmp(segment.start, was_open->start) == 0) {
                char name[SEGMENT_NAME_SIZE];
                segment_name_format(&segment, name);
                printf("%s%s%s\n", watch->path, slash, name);
            }
        }
    }
}

static int rotate(struct watch *watch, uint64_t timeout_ns)
{
    find_recordings(watch);
    if (watch->count == 0) {
        return fail_with("nothing is recording into %s: no segment there is open", watch->path);
    }
    int status = touch_request(watch);
    if (status == STATUS_DONE) {
        status = await_switches(watch, timeout_ns);
        print_finished(watch);
    }
    return status;
}

static int run_rotate(const struct invocation *invocation)
{
    if (invocation->operand_count != 1) {
        return usage_error(invocation->command, "give one directory");
    }
    uint64_t timeout_ns;
    const char *problem = parse_duration(timeout, &timeout_ns);
    if (problem) {
        return usage_error(invocation->command, "--timeout '%s' cannot be used: %s", timeout,
                           problem);
    }
    struct watch watch = {.path = invocation->operands[0]};
    watch.directory = opendir(watch.path);
    if (!watch.directory) {
        return fail_with("cannot open %s: %s", watch.path, strerror(errno));
    }
    int status = rotate(&watch, timeout_ns);
    closedir(watch.directory);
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
