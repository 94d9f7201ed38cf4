#include "reader/input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct input *input_create(const char *name, struct reporter *reporter, bool follows)
{
    struct input *input = calloc(1, sizeof *input);
    char *copy = strdup(name);
    if (!input || !copy) {
        free(input);
        free(copy);
        return NULL;
    }
    input->name = copy;
    input->scanner.stream =
        (struct stream){.name = copy, .reporter = reporter, .fd = -1, .must_not_block = follows};
    return input;
}

/* An open segment may have got its final name since the directory was listed. */
static int open_finished_segment(struct input *input, int flags)
{
    struct segment_list segments;
    int fd = -1;
    segment_list_load(&segments, input->directory);
    for (size_t i = 0; i < segments.count && fd < 0; i++) {
        if (segment_is_same(&segments.items[i], &input->segment)) {
            fd = open(segments.items[i].path, flags);
        }
    }
    segment_list_clear(&segments);
    errno = ENOENT;
    return fd;
}

static int start(struct input *input)
{
    struct stream *stream = &input->scanner.stream;
    input->is_started = true;
    if (input->has_path) {
        /* Something in a directory that is only named like a segment must not hold up the rest. */
        bool is_hasty = stream->must_not_block || input->directory;
        int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (is_hasty ? O_NONBLOCK : 0) |
                    (input->segment.user ? O_NOFOLLOW : 0);
        stream->fd = open(input->name, flags);
        if (stream->fd < 0 && errno == ENOENT && input->directory) {
            stream->fd = open_finished_segment(input, flags);
        }
        if (stream->fd < 0) {
            return fail_from_errno("open", input->name);
        }
    }
    struct chunk_origin *origin = &input->scanner.origin;
    origin->is_in_directory = input->directory != NULL;
    origin->has_writer = origin->is_open_segment && segment_claimed_size(stream->fd) > 0;
    bool is_finished_segment = input->is_segment && !origin->is_open_segment;
    stream->may_grow =
        stream->must_not_block && stream->fd >= 0 && input->is_regular && !is_finished_segment;
    return 0;
}

/* Whether a followed file will get no more: a segment that was finished, or a file cut back. */
static bool has_stopped_growing(struct input *input)
{
    const struct stream *stream = &input->scanner.stream;
    struct stat file;
    if (input->scanner.origin.is_open_segment) {
        return stat(input->name, &file) != 0;
    }
    if (fstat(stream->fd, &file) != 0 || file.st_size >= lseek(stream->fd, 0, SEEK_CUR)) {
        return false;
    }
    report_warning(stream->reporter, "%s was truncated while it was being followed", input->name);
    return true;
}

static int forgive_segment(const struct input *input, int error)
{
    struct reporter *reporter = input->scanner.stream.reporter;
    if (error == -ENOENT) {
        report_warning(reporter, "%s vanished before it could be read", input->name);
    } else if (error == -ENODATA && input->scanner.origin.is_open_segment) {
        return PROF_NEXT_END;
    } else if (error == -ENODATA || error == -EILSEQ || error == -EISDIR || error == -EACCES) {
        reporter->summary.damaged_bytes += input->scanner.damage_size;
        report_warning(reporter, "%s", prof_reader_last_error());
    } else {
        return error;
    }
    return PROF_NEXT_END;
}

int input_next_chunk(struct input *input, struct chunk *chunk)
{
    struct stream *stream = &input->scanner.stream;
    int result = input->is_started ? 0 : start(input);
    if (result == 0) {
        result = scanner_next(&input->scanner, chunk);
    }
    if (result == PROF_NEXT_AGAIN && stream->may_grow && has_stopped_growing(input)) {
        stream->may_grow = false;
        result = scanner_next(&input->scanner, chunk);
    }
    return result < 0 && input->directory ? forgive_segment(input, result) : result;
}

void input_destroy(struct input *input)
{
    stream_clear(&input->scanner.stream);
    if (input->has_path && input->scanner.stream.fd >= 0) {
        close(input->scanner.stream.fd);
    }
    free(input->name);
    free(input);
}
