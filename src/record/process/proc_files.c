#include "process/proc_files.h"

#include "base/gvisor.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORT_PATH_SIZE = 64,
    STATUS_PIECE_SIZE = 512, /* the host's threads read it too, on their own stacks */
    LISTING_SIZE = 16 * 1024,
    DOT_ENTRIES = 2,
};

bool proc_is_usable(void)
{
    char pid[SHORT_PATH_SIZE] = "";
    return readlink("/proc/self", pid, sizeof pid - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}

void proc_drop_deleted_mark(char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);
    if (length >= strlen(mark) && strcmp(path + length - strlen(mark), mark) == 0) {
        path[length - strlen(mark)] = '\0';
    }
}

bool proc_path_of_fd(int fd, char path[PATH_MAX])
{
    char link[SHORT_PATH_SIZE];
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    proc_drop_deleted_mark(path);
    return length > 0;
}

/* Reads a file line by line. Of a line that does not fit in the buffer, only the end comes. */
struct line_reader {
    struct own_fd file;
    char *buffer;
    size_t capacity;
    char *rest; /* of the text in the buffer */
    uint64_t offset;
};

static struct line_reader open_lines(const char *path, char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct line_reader){own_fd_open(path, O_RDONLY), buffer, capacity, buffer, 0};
}

/* Returns NULL at the end. */
static const char *next_line(struct line_reader *reader)
{
    char *end;
    while (!(end = strchr(reader->rest, '\n'))) {
        size_t kept = strlen(reader->rest);
        kept = kept < reader->capacity - 1 ? kept : 0;
        reader->rest = memmove(reader->buffer, reader->rest, kept);
        long got = own_fd_is_usable(&reader->file)
                       ? syscall(SYS_pread64, reader->file.number, reader->buffer + kept,
                                 reader->capacity - 1 - kept, reader->offset)
                       : 0;
        if (got <= 0) {
            return NULL;
        }
        reader->offset += (uint64_t)got;
        reader->buffer[kept + (size_t)got] = '\0';
    }
    const char *line = reader->rest;
    *end = '\0';
    reader->rest = end + 1;
    return line;
}

bool proc_find_mapping(uintptr_t start, struct own_mapping *mapping)
{
    char buffer[2 * PATH_MAX];
    struct line_reader maps = open_lines("/proc/thread-self/maps", buffer, sizeof buffer);
    const char *name = NULL;
    char *dash = NULL;
    for (const char *line; !name && (line = next_line(&maps));) {
        name = strtoull(line, &dash, 16) == start ? strchr(line, '/') : NULL;
    }
    own_fd_close(&maps.file);
    if (name) {
        snprintf(mapping->path, sizeof mapping->path, "%s", name);
        proc_drop_deleted_mark(mapping->path);
        snprintf(mapping->link, sizeof mapping->link, "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR,
                 start, (uintptr_t)strtoull(dash + 1, NULL, 16));
    }
    return name != NULL;
}

bool proc_read_thread_status(pid_t tid, const char *label, int base, uint64_t *value)
{
    char path[SHORT_PATH_SIZE];
    char buffer[STATUS_PIECE_SIZE];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", tid);
    struct line_reader status = open_lines(path, buffer, sizeof buffer);
    const char *line;
    do {
        line = next_line(&status);
    } while (line && strncmp(line, label, strlen(label)) != 0);
    own_fd_close(&status.file);
    *value = line ? strtoull(line + strlen(label), NULL, base) : 0;
    return line != NULL;
}

struct own_fd proc_open_thread_file(pid_t tid, const char *name)
{
    char path[SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    return own_fd_open(path, O_RDONLY);
}

size_t proc_read_thread_file(pid_t tid, const char *name, char *text, size_t capacity)
{
    char path[SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    return read_small_file(path, text, capacity);
}

void proc_read_memory(uint64_t *resident, uint64_t *anonymous)
{
    char text[128] = ""; /* in pages: all, resident, shared and more */
    proc_read_thread_file((pid_t)syscall(SYS_gettid), "statm", text, sizeof text - 1);
    char *rest = text + strcspn(text, " ");
    uint64_t page_size = (uint64_t)getpagesize();
    *resident = strtoull(rest, &rest, 10) * page_size;
    uint64_t shared = strtoull(rest, NULL, 10) * page_size;
    *anonymous = shared < *resident ? *resident - shared : 0;
}

bool proc_read_thread_name(pid_t tid, char *name, size_t capacity)
{
    char line[SHORT_PATH_SIZE];
    size_t length = proc_read_thread_file(tid, "comm", line, sizeof line);
    if (length) {
        snprintf(name, capacity, "%.*s", (int)length - 1, line);
    }
    return length > 0;
}

char proc_thread_state(pid_t tid)
{
    char start[SHORT_PATH_SIZE];
    proc_read_thread_file(tid, "stat", start, sizeof start);
    const char *name_end = strrchr(start, ')');
    if (!name_end || name_end[1] != ' ') {
        return '\0';
    }
    return name_end[2];
}

int proc_thread_count(void)
{
    struct stat status;
    return stat("/proc/self/task", &status) == 0 ? (int)status.st_nlink - DOT_ENTRIES : -1;
}

static struct own_fd open_thread_list(void)
{
    char path[SHORT_PATH_SIZE] = "/proc/self/task";
    if (is_gvisor()) { /* where that cannot be opened once the main thread has ended */
        snprintf(path, sizeof path, "/proc/%ld/task", syscall(SYS_gettid));
    }
    return own_fd_open(path, O_RDONLY | O_DIRECTORY);
}

bool proc_list_threads(void (*visit)(pid_t tid))
{
    struct own_fd directory = proc_is_usable() ? open_thread_list() : OWN_FD_NONE;
    if (directory.number < 0) {
        return false;
    }
    _Alignas(struct dirent64) char listing[LISTING_SIZE];
    long size;
    while (own_fd_is_usable(&directory) &&
           (size = syscall(SYS_getdents64, directory.number, listing, sizeof listing)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(listing + at);
            pid_t tid = (pid_t)strtol(listing + at + offsetof(struct dirent64, d_name), NULL, 10);
            if (tid > 0) {
                visit(tid);
            }
            at += entry->d_reclen;
        }
    }
    own_fd_close(&directory);
    return true;
}
