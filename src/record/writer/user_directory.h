/* Where a process that has given up root keeps its segments: `user-UID` within the directory.
 *
 * It is made while the process is still root, and belongs to that user. So the user can finish and
 * delete its own segments and no others, and nothing has to keep root's rights. All that is in it
 * is the user's to forge: nobody follows a link there, or changes a file that is not the user's. */
#ifndef PROF_WRITER_USER_DIRECTORY_H
#define PROF_WRITER_USER_DIRECTORY_H

#include "base/own_fd.h"

/* Whether the user could write to the directory itself, with the groups that the caller has now. */
bool directory_is_writable_by(int directory, uid_t user);

/* Makes it unless the name is taken. It needs root, and the directory's lock. */
void user_directory_make(int directory, uid_t user);

/* The result is not open unless that is a directory of the user's. */
struct own_fd user_directory_open(int directory, uid_t user);

/* A descriptor outlives the right to walk its path, and ".." leads on from it. Where root may, this
 * replaces it by one on a detached mount, from which no path leads out. */
void user_directory_confine(struct own_fd *fd);

bool user_directory_is_confined(const struct own_fd *fd);

#endif
