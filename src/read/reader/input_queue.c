#include "reader/input_queue.h"

#include "base/hash.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_POLL_MS = 50, /* poll cannot wait for a file to grow */
    MAX_POLLED = 16,
};

static struct input *append(struct input_queue *queue, const char *name, const struct stat *file)
{
    struct input *input = input_create(name, queue->reporter, queue->follows);
    if (!input) {
        return NULL;
    }
    input->is_regular = S_ISREG(file->st_mode);
    input->size = input->is_regular ? (uint64_t)file->st_size : 0;
    queue->total_bytes += input->size;
    queue->has_unknown_size |= !input->is_regular;
    *(queue->last ? &queue->last->next : &queue->first) = input;
    queue->last = input;
    return input;
}

static void note_segment(struct input_queue *queue, struct input *input,
                         const struct segment *segment)
{
    input->is_segment = true;
    input->segment = *segment;
    input->segment.path = NULL;
    input->scanner.origin.is_open_segment = segment->end_ns == INT64_MAX;
    int64_t latest_ns = segment->end_ns == INT64_MAX ? segment->start_ns : segment->end_ns;
    if (latest_ns > queue->newest_segment_ns) {
        queue->newest_segment_ns = latest_ns;
    }
}

static int add_segment(struct input_queue *queue, const char *directory,
                       const struct segment *segment)
{
    uint64_t identity[] = {(uintptr_t)directory, segment->name.pid, segment->name.number,
                           (uint64_t)segment->start_ns};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    if (number_map_get(&queue->seen_segments, key)) {
        return 0;
    }
    struct stat file = {.st_mode = S_IFREG};
    stat(segment->path, &file); /* only for its size; a failure shows when it is opened */
    struct input *input = append(queue, segment->path, &file);
    if (!input) {
        return fail_no_memory();
    }
    input->has_path = true;
    input->directory = directory;
    note_segment(queue, input, segment);
    return number_map_put(&queue->seen_segments, key, 1) ? 0 : fail_no_memory();
}

static int add_new_segments(struct input_queue *queue, const char *directory)
{
    struct segment_list segments;
    int error = segment_list_load(&segments, directory) ? 0 : fail_from_errno("open", directory);
    if (error == 0 && segments.count == 0 && !queue->follows) {
        error = fail_because(ENODATA,
                             "%s is a directory with no logs in it (segments named prof-*.log); "
                             "give other logs by their file names",
                             directory);
    }
    for (size_t i = 0; error == 0 && i < segments.count; i++) {
        error = add_segment(queue, directory, &segments.items[i]);
    }
    segment_list_clear(&segments);
    return error;
}

static int add_directory(struct input_queue *queue, const char *path)
{
    char *copy = strdup(path);
    if (!copy || !list_push(&queue->directories, copy)) {
        free(copy);
        return fail_no_memory();
    }
    return add_new_segments(queue, copy);
}

int input_queue_add_path(struct input_queue *queue, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0) {
        return fail_from_errno("open", path);
    }
    if (S_ISDIR(file.st_mode)) {
        return add_directory(queue, path);
    }
    if (S_ISSOCK(file.st_mode)) {
        return fail_because(ENXIO, "%s is a socket, not a log; 'prof stream' reads from one", path);
    }
    struct input *input = append(queue, path, &file);
    if (!input) {
        return fail_no_memory();
    }
    input->has_path = true;
    struct segment segment;
    if (segment_of_path(path, &segment)) {
        note_segment(queue, input, &segment);
    }
    return 0;
}

int input_queue_add_fd(struct input_queue *queue, int fd, const char *name)
{
    struct stat file;
    if (fstat(fd, &file) != 0) {
        return fail_from_errno("read", name);
    }
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY) {
        return fail_because(EBADF, "cannot read %s: it is open for writing only", name);
    }
    struct input *input = append(queue, name, &file);
    if (!input) {
        return fail_no_memory();
    }
    input->scanner.stream.fd = fd;
    return 0;
}

int input_queue_add_memory(struct input_queue *queue, const void *data, size_t size,
                           const char *name)
{
    struct input *input =
        append(queue, name, &(struct stat){.st_mode = S_IFREG, .st_size = (off_t)size});
    if (!input) {
        return fail_no_memory();
    }
    input->scanner.stream.memory = data;
    input->scanner.stream.memory_size = size;
    return 0;
}

static bool is_needed(struct input_queue *queue, const struct input *input)
{
    if (!input->is_segment || input->is_started) {
        return true;
    }
    filter_set_origin(queue->filter, queue->reporter, input->segment.start_ns,
                      queue->newest_segment_ns);
    return !queue->filter->has_range ||
           filter_takes_span(queue->filter, input->segment.start_ns, input->segment.end_ns);
}

static void report_progress(struct input_queue *queue, uint64_t done, uint64_t total)
{
    const struct reporter *reporter = queue->reporter;
    if (reporter->on_progress && (done != queue->reported_bytes || done == total)) {
        reporter->on_progress(reporter->progress_argument, done, total);
    }
    queue->reported_bytes = done;
}

static void report_reading(struct input_queue *queue, const struct input *input)
{
    uint64_t done = queue->finished_bytes + input->scanner.stream.raw_bytes;
    if (queue->has_unknown_size || done > queue->total_bytes) {
        report_progress(queue, done, 0);
    } else if (done < queue->total_bytes) {
        report_progress(queue, done, queue->total_bytes);
    }
}

static void remove_input(struct input_queue *queue, struct input *previous, struct input *input)
{
    uint64_t read_bytes = input->scanner.stream.raw_bytes;
    queue->finished_bytes += read_bytes > input->size ? read_bytes : input->size;
    *(previous ? &previous->next : &queue->first) = input->next;
    if (queue->last == input) {
        queue->last = previous;
    }
    input_destroy(input);
}

/* Always starts with the oldest input, so that a recording's segments are read in order. */
static int next_from_known_inputs(struct input_queue *queue, struct chunk *chunk)
{
    struct input *previous = NULL;
    for (struct input *input = queue->first, *next; input; input = next) {
        next = input->next;
        int result = is_needed(queue, input) ? input_next_chunk(input, chunk) : PROF_NEXT_END;
        if (result == PROF_NEXT_END) {
            remove_input(queue, previous, input);
        } else if (result == PROF_NEXT_AGAIN && queue->follows) {
            previous = input;
        } else {
            report_reading(queue, input);
            return result;
        }
    }
    return queue->first ? PROF_NEXT_AGAIN : PROF_NEXT_END;
}

int input_queue_next(struct input_queue *queue, struct chunk *chunk)
{
    int result = next_from_known_inputs(queue, chunk);
    bool is_dry = result == PROF_NEXT_END || result == PROF_NEXT_AGAIN;
    if (is_dry && queue->follows && queue->directories.count > 0) {
        for (size_t i = 0; i < queue->directories.count; i++) {
            int error = add_new_segments(queue, queue->directories.items[i]);
            if (error < 0 && error != -ENOENT) {
                return error;
            }
        }
        result = next_from_known_inputs(queue, chunk);
        return result == PROF_NEXT_END ? PROF_NEXT_AGAIN : result;
    }
    if (result == PROF_NEXT_END) {
        report_progress(queue, queue->finished_bytes, queue->finished_bytes);
    }
    return result;
}

void input_queue_wait(const struct input_queue *queue, int timeout_ms)
{
    struct pollfd descriptors[MAX_POLLED];
    nfds_t count = 0;
    bool can_poll_all = queue->first && !(queue->follows && queue->directories.count > 0);
    for (const struct input *input = queue->first; input; input = input->next) {
        int fd = input->scanner.stream.fd;
        if (input->is_regular || fd < 0 || count == MAX_POLLED) {
            can_poll_all = false;
        } else {
            descriptors[count++] = (struct pollfd){fd, POLLIN, 0};
        }
        if (!queue->follows) {
            break;
        }
    }
    if (!can_poll_all && (timeout_ms < 0 || timeout_ms > FILE_POLL_MS)) {
        timeout_ms = FILE_POLL_MS;
    }
    poll(descriptors, count, timeout_ms);
}

void input_queue_clear(struct input_queue *queue)
{
    while (queue->first) {
        remove_input(queue, NULL, queue->first);
    }
    for (size_t i = 0; i < queue->directories.count; i++) {
        free(queue->directories.items[i]);
    }
    list_clear(&queue->directories);
    number_map_clear(&queue->seen_segments);
}
