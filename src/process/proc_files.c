#include "process/proc_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORT_PATH_SIZE = 64,
    STATUS_SIZE = 2048,
    LISTING_SIZE = 16 * 1024,
    DOT_ENTRIES = 2,
};

static void drop_deleted_mark(char *path)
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
    drop_deleted_mark(path);
    return length > 0;
}

static bool take_path_if_at(const char *line, uintptr_t start, char path[PATH_MAX])
{
    const char *name = strchr(line, '/');
    if (strtoull(line, NULL, 16) != start || !name) {
        return false;
    }
    snprintf(path, PATH_MAX, "%s", name);
    drop_deleted_mark(path);
    return true;
}

bool proc_path_of_mapping(uintptr_t start, char path[PATH_MAX])
{
    struct own_fd maps = own_fd_open("/proc/thread-self/maps", O_RDONLY);
    char text[2 * PATH_MAX];
    size_t kept = 0;
    uint64_t offset = 0;
    bool is_found = false;
    while (!is_found && own_fd_is_usable(&maps)) {
        long got = syscall(SYS_pread64, maps.number, text + kept, sizeof text - 1 - kept, offset);
        if (got <= 0) {
            break;
        }
        offset += (uint64_t)got;
        text[kept + (size_t)got] = '\0';
        char *line = text;
        for (char *end; !is_found && (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            is_found = take_path_if_at(line, start, path);
        }
        kept = strlen(line);
        memmove(text, line, kept);
    }
    own_fd_close(&maps);
    return is_found;
}

size_t proc_read_thread_file(pid_t tid, const char *name, char *text, size_t capacity)
{
    char path[SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    return read_small_file(path, text, capacity);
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

bool proc_thread_blocks_signal(pid_t tid, int signal_number)
{
    static const char label[] = "\nSigBlk:";
    char status[STATUS_SIZE];
    proc_read_thread_file(tid, "status", status, sizeof status);
    const char *line = strstr(status, label);
    return line && (strtoull(line + strlen(label), NULL, 16) >> (signal_number - 1) & 1);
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

bool proc_list_threads(void (*visit)(pid_t tid))
{
    struct own_fd directory = own_fd_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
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
