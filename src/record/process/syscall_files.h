/* Reads /proc/self/task/TID/syscall, which tells where a thread is blocked. For the collector.
 *
 * A change of user makes a process non-dumpable, and that closes these files to it, but those that
 * are open keep working. So while the process is root, the first few hundred are kept open. They
 * show it nothing but its own registers. */
#ifndef PROF_PROCESS_SYSCALL_FILES_H
#define PROF_PROCESS_SYSCALL_FILES_H

#include <sys/types.h>

/* Returns the length of the text, or 0. */
size_t syscall_file_read(pid_t tid, char *text, size_t capacity);

void syscall_file_keep(pid_t tid);

/* For a thread that has ended. */
void syscall_file_close(pid_t tid);

#endif
