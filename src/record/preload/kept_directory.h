/* A user may have no way to its subdirectory of segments, as when that lies under /root. Then the
 * process keeps it open as descriptor 200, for its children and the programs that it executes. */
#ifndef PROF_PRELOAD_KEPT_DIRECTORY_H
#define PROF_PRELOAD_KEPT_DIRECTORY_H

#include "base/own_fd.h"

/* While the process is still root: opens the user's subdirectory of `path`, if there is one. */
struct own_fd kept_directory_open(const char *path, uid_t user);

/* After the change of user: keeps that if it is needed and leads nowhere else, and closes `opened`.
 */
void kept_directory_keep(const char *path, struct own_fd opened);

/* Closes it if it would be a way out of the new root. */
void kept_directory_before_chroot(void);

/* Its number if it is open and the effective user's; or -1. */
int kept_directory_number(void);

#endif
