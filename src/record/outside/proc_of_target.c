#include "outside/proc_of_target.h"

#include "base/clock.h"
#include "base/pool.h"
#include "recording/title.h"
#include "runtimes/perf_map.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    SHORT_PATH_SIZE = 96,
    STAT_SIZE = 1024,
    PARENT_FIELD = 4,
    FLAGS_FIELD = 9,
    FLAG_EXITING = 4,
    /* The same on every CPU type; older headers lack them. */
    OPENAT2_SYSCALL = 437,
    RESOLVE_NO_PROC_LINKS = 0x02,
    RESOLVE_WITHIN_ROOT = 0x10,
};

struct short_path {
    char text[SHORT_PATH_SIZE];
};

static struct short_path path_of(pid_t tid, const char *name)
{
    struct short_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", tid, name);
    return path;
}

/* Unlike /proc/TID/stat, this one does not add up all the threads. */
static size_t read_task_file(pid_t tid, const char *name, char *text, size_t capacity)
{
    char path[SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    return read_small_file(path, text, capacity);
}

/* What follows the label, if the line starts with it. */
static char *after(char *line, const char *label)
{
    return strncmp(line, label, strlen(label)) == 0 ? line + strlen(label) : NULL;
}

bool target_read_status(pid_t tid, struct task_status *status)
{
    *status = (struct task_status){0};
    FILE *file = fopen(path_of(tid, "status").text, "re");
    char line[256];
    while (file && fgets(line, sizeof line, file)) {
        if (after(line, "Tgid:")) {
            status->pid = status->inner_pid = (pid_t)strtol(after(line, "Tgid:"), NULL, 10);
        } else if (after(line, "PPid:")) {
            status->parent_pid = (pid_t)strtol(after(line, "PPid:"), NULL, 10);
        } else if (after(line, "NStgid:\t")) {
            status->inner_pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
        } else if (after(line, "Uid:\t")) { /* the real one, and then the effective one */
            status->user = (uid_t)strtoul(strchrnul(after(line, "Uid:\t"), '\t'), NULL, 10);
        }
    }
    if (file) {
        fclose(file);
    }
    return status->pid != 0;
}

/* Returns -1 if there is none. */
static long stat_field(pid_t tid, int number)
{
    char text[STAT_SIZE];
    read_task_file(tid, "stat", text, sizeof text);
    const char *field = strrchr(text, ')'); /* the end of the second */
    for (int i = 2; field && i < number; i++) {
        field = strchr(field + 1, ' ');
    }
    return field ? strtol(field, NULL, 10) : -1;
}

bool target_is_alive(pid_t tid)
{
    long flags = stat_field(tid, FLAGS_FIELD);
    return flags >= 0 && !(flags & FLAG_EXITING);
}

pid_t target_parent(pid_t pid)
{
    long parent = stat_field(pid, PARENT_FIELD);
    return parent > 0 ? (pid_t)parent : 0;
}

uint64_t target_cpu_ns(pid_t pid, pid_t tid)
{
    char path[SHORT_PATH_SIZE];
    char text[SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", pid, tid);
    read_small_file(path, text, sizeof text);
    return strtoull(text, NULL, 10);
}

void target_read_name(pid_t tid, char name[LOG_THREAD_NAME_SIZE])
{
    char line[SHORT_PATH_SIZE];
    size_t length = read_task_file(tid, "comm", line, sizeof line);
    if (length) {
        snprintf(name, LOG_THREAD_NAME_SIZE, "%.*s", (int)length - 1, line);
    }
}

void target_read_command(pid_t tid, char command[LOG_COMMAND_SIZE])
{
    char text[PATH_MAX];
    size_t size = read_small_file(path_of(tid, "cmdline").text, text, sizeof text);
    while (size > 0 && text[size - 1] == '\0') {
        size--;
    }
    if (size == 0) {
        return;
    }
    /* A server may have put a title here, whose later words can have slashes too. */
    const char *slash = memrchr(text, '/', strcspn(text, " "));
    for (size_t i = 0; i < size; i++) {
        text[i] = (char)(text[i] ? text[i] : ' ');
    }
    snprintf(command, LOG_COMMAND_SIZE, "%.*s", LOG_COMMAND_SIZE - 1, slash ? slash + 1 : text);
}

/* What was there before is unknown, but only a title or a path has a space in its first argument.
 */
bool target_read_title(pid_t tid, char title[LOG_TITLE_SIZE])
{
    size_t size = read_small_file(path_of(tid, "cmdline").text, title, LOG_TITLE_SIZE);
    if (title[strcspn(title, " /")] != ' ') {
        title[0] = '\0';
    }
    title_cut_details(title);
    return size > 0;
}

static pid_t *list_numbers(const char *path)
{
    size_t capacity = 0;
    size_t count = 0;
    pid_t *numbers = pool_reserve(NULL, &capacity, 1, sizeof *numbers);
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        numbers = pool_reserve(numbers, &capacity, count + 2, sizeof *numbers);
        numbers[count] = (pid_t)strtol(entry->d_name, NULL, 10);
        count += numbers[count] != 0;
    }
    if (directory) {
        closedir(directory);
    }
    return numbers;
}

pid_t *target_list_threads(pid_t pid)
{
    return list_numbers(path_of(pid, "task").text);
}

pid_t *target_list_processes(void)
{
    return list_numbers("/proc");
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE    PATH" */
static void parse_mapping(char *line, struct mapping *mapping)
{
    mapping->start = strtoull(line, &line, 16);
    mapping->end = strtoull(line + 1, &line, 16);
    mapping->is_code = line[strlen(" rw")] == 'x';
    mapping->offset = strtoull(line + strlen(" rwxp"), &line, 16);
    unsigned major = (unsigned)strtoul(line, &line, 16);
    mapping->device = makedev(major, (unsigned)strtoul(line + 1, &line, 16));
    mapping->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    snprintf(mapping->path, sizeof mapping->path, "%.*s", (int)strcspn(line, "\n"), line);
    proc_drop_deleted_mark(mapping->path);
}

void target_list_mappings(pid_t tid, void (*visit)(const struct mapping *mapping, void *context),
                          void *context)
{
    FILE *file = fopen(path_of(tid, "maps").text, "re");
    char *line = NULL;
    size_t capacity = 0;
    struct mapping mapping = {.time_ns = clock_now()};
    while (file && getline(&line, &capacity, file) > 0) {
        parse_mapping(line, &mapping);
        visit(&mapping, context);
    }
    free(line);
    if (file) {
        fclose(file);
    }
}

/* Takes a descriptor that was opened with O_PATH, or -1. */
static struct own_fd reopen_if_regular(int handle)
{
    struct own_fd file = OWN_FD_NONE;
    struct stat status;
    if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        char link[SHORT_PATH_SIZE];
        snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
        file = own_fd_open(link, O_RDONLY | O_NONBLOCK);
    }
    if (handle >= 0) {
        close(handle);
    }
    return file;
}

struct own_fd target_open_file(pid_t tid, const char *path, int flags)
{
    int root = open(path_of(tid, "root").text, O_PATH | O_CLOEXEC);
    if (root < 0) {
        return OWN_FD_NONE;
    }
    struct {
        uint64_t flags, mode, resolve;
    } how = {(uint64_t)(O_PATH | O_CLOEXEC | flags), 0,
             RESOLVE_WITHIN_ROOT | RESOLVE_NO_PROC_LINKS};
    int handle = (int)syscall(OPENAT2_SYSCALL, root, path, &how, sizeof how);
    close(root);
    return reopen_if_regular(handle);
}

struct own_fd target_open_link(pid_t tid, const char *name)
{
    return reopen_if_regular(open(path_of(tid, name).text, O_PATH | O_CLOEXEC));
}

struct own_fd target_open_by_inode(pid_t tid, ino_t inode, dev_t device)
{
    struct own_fd file = OWN_FD_NONE;
    DIR *directory = opendir(path_of(tid, "fd").text);
    for (const struct dirent *entry;
         directory && file.number < 0 && (entry = readdir(directory));) {
        struct stat status;
        if (fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 && status.st_ino == inode &&
            status.st_dev == device) {
            file = reopen_if_regular(openat(dirfd(directory), entry->d_name, O_PATH | O_CLOEXEC));
        }
    }
    if (directory) {
        closedir(directory);
    }
    return file;
}

struct own_fd target_open_perf_map(pid_t tid)
{
    struct task_status status;
    char stat_text[STAT_SIZE];
    if (!target_read_status(tid, &status) ||
        !read_task_file(status.pid, "stat", stat_text, sizeof stat_text)) {
        return OWN_FD_NONE;
    }
    char path[SHORT_PATH_SIZE];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", status.inner_pid);
    struct own_fd file = target_open_file(tid, path, O_NOFOLLOW);
    /* Root's files pass as anybody's map, and a hard link could bring a secret one here. */
    struct stat links;
    if (file.number >= 0 && (!perf_map_belongs_to(&file, status.user, stat_text) ||
                             fstat(file.number, &links) != 0 || links.st_nlink > 1)) {
        own_fd_close(&file);
    }
    return file;
}
