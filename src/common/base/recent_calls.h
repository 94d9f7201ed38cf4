/* The numbers of system calls that are newer than the oldest headers that libprof is built with.
 * They are the same on every CPU type. */
#ifndef PROF_BASE_RECENT_CALLS_H
#define PROF_BASE_RECENT_CALLS_H

#include <sys/syscall.h>

#ifndef SYS_open_tree
#define SYS_open_tree 428
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#define CLOSE_RANGE_UNSHARING 2
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif

#endif
