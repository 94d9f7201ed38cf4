/* What /proc says about this process. Every call fails cleanly where /proc is missing. */
#ifndef PROF_PROCESS_PROC_FILES_H
#define PROF_PROCESS_PROC_FILES_H

#include "base/own_fd.h"

#include <limits.h>
#include <stdint.h>

/* False too if it is that of another PID namespace, whose thread ids mean nothing here. */
bool proc_is_usable(void);

/* Takes " (deleted)" off the end. The two after it do so themselves. */
void proc_drop_deleted_mark(char *path);
bool proc_path_of_fd(int fd, char path[PATH_MAX]);

struct own_mapping {
    char path[PATH_MAX];
    char link[sizeof "/proc/self/map_files/-" + 4 * sizeof(uintptr_t)];
};

/* The mapping of a file that starts at this address. */
bool proc_find_mapping(uintptr_t start, struct own_mapping *mapping);

struct own_fd proc_open_thread_file(pid_t tid, const char *name);

/* Reads the start of a thread's file, such as "comm". Returns its length, or 0. */
size_t proc_read_thread_file(pid_t tid, const char *name, char *text, size_t capacity);

bool proc_read_thread_name(pid_t tid, char *name, size_t capacity);

/* The number after `label` in the thread's status file. */
bool proc_read_thread_status(pid_t tid, const char *label, int base, uint64_t *value);

/* The state letter of a thread, such as 'R' or 'Z'; or 0. */
char proc_thread_state(pid_t tid);

/* All threads of the process, ours and an ended main thread included; or -1. */
int proc_thread_count(void);

/* The process's resident bytes, and the part of them that no file backs. Both are 0 if unknown. */
void proc_read_memory(uint64_t *resident, uint64_t *anonymous);

/* Threads that end meanwhile can make this skip others. Returns false if it cannot list at all. */
bool proc_list_threads(void (*visit)(pid_t tid));

#endif
