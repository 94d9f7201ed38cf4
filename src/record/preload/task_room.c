#include "preload/task_room.h"

#include "base/own_fd.h"
#include "sampler/signal_quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#define GROUPS "/sys/fs/cgroup"

enum { OWN_TASKS = 3, PATH_SIZE = 400, NUMBER_SIZE = 24, LARGE_LIMIT = 4096 };

static uint64_t reserve_of(uint64_t limit, bool is_command)
{
    return hosts_reserve(limit) / (is_command ? 2 : 1);
}

/* Returns 0 for "max", and if there is no such file. */
static uint64_t read_group_number(char path[PATH_SIZE], size_t length, const char *file)
{
    char text[NUMBER_SIZE];
    snprintf(path + length, PATH_SIZE - length, "/%s", file);
    read_small_file(path, text, sizeof text);
    return strtoull(text, NULL, 10);
}

/* Version 1 names the controller, and mounts it apart. Returns 0 if there is no group. */
static size_t find_own_group(char path[PATH_SIZE])
{
    char lines[1024];
    read_small_file("/proc/self/cgroup", lines, sizeof lines);
    const char *old = strstr(lines, ":pids:");
    const char *name = old ? old : strstr(lines, "0::");
    name = name ? strchr(name, '/') : NULL;
    if (!name) {
        return 0;
    }
    snprintf(path, PATH_SIZE, GROUPS "%s%.*s", old ? "/pids" : "", (int)strcspn(name, "\n"), name);
    size_t length = strlen(path);
    return length - (path[length - 1] == '/');
}

/* Fails too if a group's limit is below `least_limit`. */
static bool groups_have_room(bool is_command, uint64_t least_limit)
{
    char path[PATH_SIZE];
    for (size_t length = find_own_group(path); length >= strlen(GROUPS);) {
        uint64_t limit = read_group_number(path, length, "pids.max");
        if (limit &&
            (limit < least_limit || read_group_number(path, length, "pids.current") + OWN_TASKS >
                                        limit - reserve_of(limit, is_command))) {
            return false;
        }
        length = (size_t)((char *)memrchr(path, '/', length) - path);
    }
    return true;
}

static bool is_near_users_limit(uint64_t limit)
{
    struct sysinfo machine;
    return sysinfo(&machine) == 0 && limit < UINT64_C(2) * machine.procs + OWN_TASKS;
}

bool task_room_groups_are_large(void)
{
    return groups_have_room(false, LARGE_LIMIT);
}

bool task_room_is_ample(bool are_groups_large)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NPROC, &limit) == 0 &&
           !is_near_users_limit(limit.rlim_cur - reserve_of(limit.rlim_cur, false)) &&
           (are_groups_large || groups_have_room(false, 0));
}

bool task_room_set_aside(struct task_room *room, bool is_command)
{
    room->is_lowered = false;
    if (getrlimit(RLIMIT_NPROC, &room->limit) == 0) {
        struct rlimit lowered = room->limit;
        lowered.rlim_cur -= reserve_of(lowered.rlim_cur, is_command);
        room->is_lowered =
            is_near_users_limit(lowered.rlim_cur) && setrlimit(RLIMIT_NPROC, &lowered) == 0;
    }
    return groups_have_room(is_command, 0);
}

void task_room_give_back(const struct task_room *room)
{
    if (room->is_lowered) {
        setrlimit(RLIMIT_NPROC, &room->limit);
    }
}
