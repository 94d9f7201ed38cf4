/* What /proc says about another process. It may end at any moment, so each of these can fail.
 * What a whole process shares is asked of any of its threads, as the main one may have ended. */
#ifndef PROF_OUTSIDE_PROC_OF_TARGET_H
#define PROF_OUTSIDE_PROC_OF_TARGET_H

#include "base/own_fd.h"
#include "format/log_event.h"
#include "process/proc_files.h"

struct mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    dev_t device;
    ino_t inode; /* 0: it has no file */
    bool is_code;
    uint64_t time_ns; /* when it was known to be there, by clock_now */
    char path[PATH_MAX];
};

struct task_status {
    pid_t pid; /* of its process */
    pid_t parent_pid;
    pid_t inner_pid; /* in its own PID namespace */
    uid_t user;
};

bool target_read_status(pid_t tid, struct task_status *status);

/* False once it has begun to exit. */
bool target_is_alive(pid_t tid);

/* The parent's pid, or 0. This is cheaper than the status. */
pid_t target_parent(pid_t pid);

/* Its CPU time since it began, or 0. */
uint64_t target_cpu_ns(pid_t pid, pid_t tid);

/* These leave the text as it is if they fail. */
void target_read_name(pid_t tid, char name[LOG_THREAD_NAME_SIZE]);
void target_read_command(pid_t tid, char command[LOG_COMMAND_SIZE]);

/* Empty unless the process has written one over its arguments. Returns false if it has ended. */
bool target_read_title(pid_t tid, char title[LOG_TITLE_SIZE]);

/* These give an array from the pool, which ends with 0. */
pid_t *target_list_threads(pid_t pid);
pid_t *target_list_processes(void);

/* In order of address. */
void target_list_mappings(pid_t tid, void (*visit)(const struct mapping *mapping, void *context),
                          void *context);

/* Opens for reading what the path names for that thread, if it is a regular file. Nothing else is
 * opened at all, since that alone can set a device going, and no link leads out of its root. */
struct own_fd target_open_file(pid_t tid, const char *path, int flags);

/* The same care for one of its links in /proc, such as "exe". */
struct own_fd target_open_link(pid_t tid, const char *name);

/* And for a file that the process holds open. */
struct own_fd target_open_by_inode(pid_t tid, ino_t inode, dev_t device);

/* Its /tmp/perf-PID.map, if that can be trusted. */
struct own_fd target_open_perf_map(pid_t tid);

#endif
