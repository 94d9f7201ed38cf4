#include "writer/segment_survey.h"

#include "base/clock.h"
#include "format/format.h"
#include "format/numbers.h"
#include "writer/segment_files.h"
#include "writer/user_directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LISTING_SIZE = 16 * 1024,
    MOST_PASSES = 4, /* a user could go on planting abandoned segments */
};

/* A file's time comes from a clock that moves only on the kernel's tick. */
#define FILE_CLOCK_LAG_NS (10 * NS_PER_MS)

struct pass {
    struct survey *survey;
    struct segment_name *new_name;
    char expiry[SEGMENT_STAMP_SIZE]; /* segments that ended before this are too old */
    bool has_renamed;

    /* The directory that is being listed. */
    const struct own_fd *directory;
    uid_t user;
    bool may_delete;
};

/* A crash can leave as little as nothing of the first chunk, and a power cut can leave zeros. */
static bool starts_like_log(int fd)
{
    static const char zeros[CHUNK_MARKER_SIZE];
    char start[CHUNK_MARKER_SIZE];
    long size = syscall(SYS_pread64, fd, start, sizeof start, 0);
    return size >= 0 && (memcmp(start, FORMAT_MARKER, (size_t)size) == 0 ||
                         memcmp(start, zeros, (size_t)size) == 0);
}

/* Leaves out a last chunk that was cut off. Any other damage is for the reader to get past. */
static uint64_t size_of_whole_chunks(int fd, uint64_t size)
{
    uint64_t at = 0;
    uint8_t frame[CHUNK_FRAME_SIZE];
    while (syscall(SYS_pread64, fd, frame, sizeof frame, at) == sizeof frame) {
        if (memcmp(frame, FORMAT_MARKER, CHUNK_MARKER_SIZE) != 0) {
            return size;
        }
        uint64_t end = at + sizeof frame + fixed_get(frame + CHUNK_LENGTH_OFFSET, sizeof(uint16_t));
        if (end > size) {
            return at;
        }
        at = end;
    }
    return size - at < sizeof frame ? at : size;
}

static bool finish_abandoned(struct pass *pass, const char *text, const struct segment_name *name)
{
    struct own_fd file = segment_open(pass->directory, text, O_RDWR);
    if (file.number < 0) {
        file = segment_open(pass->directory, text, O_RDONLY); /* enough if no chunk is cut */
    }
    struct stat status;
    bool is_finished = false;
    if (own_fstat(file.number, &status) == 0) {
        uint64_t size = (uint64_t)status.st_size;
        if (!pass->user || status.st_uid == pass->user) { /* or else it may be a hard link */
            size = size_of_whole_chunks(file.number, size);
        }
        uint64_t end_ns = ns_of_timespec(status.st_mtim) + FILE_CLOCK_LAG_NS;
        is_finished = segment_finish(pass->directory, file.number, name, size, end_ns) == 0;
    }
    own_fd_close(&file);
    return is_finished;
}

static void count(struct usage *usage, uint64_t bytes)
{
    usage->bytes += bytes;
    usage->files++;
}

static void visit_open(struct pass *pass, const char *text, const struct segment_name *name,
                       uint64_t bytes)
{
    struct own_fd file = segment_open(pass->directory, text, O_RDONLY);
    int64_t claimed = file.number >= 0 ? segment_claimed_size(file.number) : -EACCES;
    bool is_foreign = claimed == 0 && !starts_like_log(file.number);
    own_fd_close(&file);
    if (is_foreign) {
        return;
    }
    /* A user who cannot take our lock may be about to claim an empty one. */
    bool may_be_new = bytes == 0 && pass->user && pass->user != pass->survey->store->user;
    if (claimed == 0 && !may_be_new && finish_abandoned(pass, text, name)) {
        pass->has_renamed = true;
        return;
    }
    if (claimed > 0 && pass->user) {
        pass->survey->writing_user = pass->user;
    }
    bytes = claimed > (int64_t)bytes ? (uint64_t)claimed : bytes;
    count(&pass->survey->all, bytes);
    count(&pass->survey->fixed, bytes);
}

static void keep_if_among_oldest(struct survey *survey, const struct finished_segment *segment)
{
    size_t index = survey->oldest_count;
    while (index > 0 && strcmp(segment->name, survey->oldest[index - 1].name) < 0) {
        index--;
    }
    if (index == SURVEY_OLDEST) {
        return;
    }
    survey->oldest_count += survey->oldest_count < SURVEY_OLDEST;
    memmove(&survey->oldest[index + 1], &survey->oldest[index],
            (survey->oldest_count - 1 - index) * sizeof *segment);
    survey->oldest[index] = *segment;
}

static void visit_finished(struct pass *pass, const struct segment_name *name, uint64_t bytes)
{
    struct finished_segment segment = {.bytes = bytes, .user = pass->user};
    segment_name_format(name, segment.name);
    count(&pass->survey->all, bytes);
    if (!pass->may_delete) {
        count(&pass->survey->fixed, bytes);
    } else if (strcmp(name->end, pass->expiry) < 0) {
        survey_delete(pass->survey, &segment);
    } else {
        keep_if_among_oldest(pass->survey, &segment);
    }
}

static void visit_segment(struct pass *pass, const char *text)
{
    struct segment_name name;
    struct stat status;
    if (!segment_name_parse(text, &name) ||
        fstatat(pass->directory->number, text, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode)) {
        return;
    }
    /* An exec, or a twin in another container, can give the same pid in the same millisecond. */
    struct segment_name *wanted = pass->new_name;
    if (wanted && wanted->pid == name.pid && wanted->number <= name.number &&
        strcmp(wanted->start, name.start) == 0) {
        wanted->number = name.number + 1;
    }
    uint64_t bytes = in_whole_blocks((uint64_t)status.st_size);
    if (name.end[0]) {
        visit_finished(pass, &name, bytes);
    } else {
        visit_open(pass, text, &name, bytes);
    }
}

static int list_directory(struct pass *pass, void (*visit)(struct pass *pass, const char *text))
{
    const struct own_fd *directory = pass->directory;
    pass->may_delete = pass->user == pass->survey->store->user ||
                       faccessat(directory->number, ".", W_OK, AT_EACCESS) == 0;
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    syscall(SYS_lseek, directory->number, 0L, SEEK_SET);
    while (own_fd_is_usable(directory)) {
        long size = syscall(SYS_getdents64, directory->number, listing, sizeof listing);
        if (size <= 0) {
            return size < 0 ? -errno : 0;
        }
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(listing + at);
            visit(pass, listing + at + offsetof(struct dirent64, d_name));
            at += entry->d_reclen;
        }
    }
    return -EBADF;
}

static void visit_segment_or_user(struct pass *pass, const char *text)
{
    uid_t user = user_directory_parse(text);
    if (!user) {
        visit_segment(pass, text);
        return;
    }
    struct own_fd directory = user_directory_open(pass->directory->number, user);
    if (directory.number >= 0 && user != pass->survey->left_out) {
        struct pass within = *pass;
        within.directory = &directory;
        within.user = user;
        list_directory(&within, visit_segment);
        pass->has_renamed = within.has_renamed;
    }
    own_fd_close(&directory);
}

int survey_take(struct survey *survey, struct segment_name *new_name)
{
    const struct segment_store *store = survey->store;
    struct pass pass = {.survey = survey, .new_name = new_name, .directory = store_top(store)};
    pass.user = pass.directory == &store->directory ? 0 : store->user;
    uint64_t now_ns = clock_now() + store->unix_offset_ns;
    if (store->bounds.max_age_ns && store->bounds.max_age_ns < now_ns) {
        segment_stamp(pass.expiry, now_ns - store->bounds.max_age_ns);
    }
    int result;
    int passes = 0;
    do { /* a listing may or may not show a name that is newer than itself */
        pass.has_renamed = false;
        survey->all = survey->fixed = (struct usage){0};
        survey->oldest_count = 0;
        result = list_directory(&pass, pass.user ? visit_segment : visit_segment_or_user);
    } while (result == 0 && pass.has_renamed && ++passes < MOST_PASSES);
    return result;
}

static bool delete_in(const struct own_fd *directory, struct usage *usage,
                      const struct finished_segment *segment)
{
    struct own_fd file = segment_open(directory, segment->name, O_RDONLY);
    int result = file.number < 0 ? -errno : 0;
    bool is_foreign = result == 0 && !starts_like_log(file.number);
    own_fd_close(&file);
    if (result == 0 && !is_foreign) {
        result = segment_delete(directory, segment->name);
    }
    if (result != 0 && result != -ENOENT) {
        return false;
    }
    usage->bytes -= segment->bytes;
    usage->files--;
    return !is_foreign;
}

bool survey_delete(struct survey *survey, const struct finished_segment *segment)
{
    const struct segment_store *store = survey->store;
    if (!segment->user || store->directory.number < 0) {
        return delete_in(store_top(store), &survey->all, segment);
    }
    struct own_fd directory = user_directory_open(store->directory.number, segment->user);
    bool is_gone = delete_in(&directory, &survey->all, segment);
    own_fd_close(&directory);
    return is_gone;
}
