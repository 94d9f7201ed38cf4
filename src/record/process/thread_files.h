/* Reads the files in /proc/self/task/TID that every probe of a thread needs.
 *
 * Opening one costs more than reading it, so the collector keeps the first few open. While the
 * process is root it keeps hundreds of those that tell where a thread is blocked: a change of user
 * makes a process non-dumpable, which closes them to it, but those that are open keep working. They
 * show it nothing but its own registers. */
#ifndef PROF_PROCESS_THREAD_FILES_H
#define PROF_PROCESS_THREAD_FILES_H

#include <sys/types.h>

enum thread_file { THREAD_FILE_SYSCALL, THREAD_FILE_SCHEDSTAT, THREAD_FILE_KINDS };

/* Returns the length of the text, or 0. */
size_t thread_file_read(pid_t tid, enum thread_file kind, char *text, size_t capacity);

/* Before a change of user. */
void thread_files_keep(pid_t tid);

/* For a thread that has ended. */
void thread_files_close(pid_t tid);

#endif
