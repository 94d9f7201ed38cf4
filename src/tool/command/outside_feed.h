/* Stands in for a process that does not listen: runs `prof record --pid` on a socket, where it
 * behaves as a listening process does. It ends when the other side is shut down or closed. */
#ifndef PROF_COMMAND_OUTSIDE_FEED_H
#define PROF_COMMAND_OUTSIDE_FEED_H

#include <stddef.h>
#include <sys/types.h>

/* Returns the socket once the log has begun; or -1, with the reason. Any thread may call it. */
int outside_feed_open(pid_t pid, char *reason, size_t capacity);

#endif
