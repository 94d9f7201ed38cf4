/* The public calls about directories. <prof/prof.h> has their contracts. */
#ifndef PROF_API_DIRECTORY_H
#define PROF_API_DIRECTORY_H

#include <prof/prof.h>
#include <sys/types.h>

int directory_start(const char *path, const struct prof_options *options,
                    const struct prof_directory_options *directory_options, prof_recording **out);
int directory_rotate(prof_recording *handle);

/* Like directory_start. `user_fd` is the user's subdirectory if the process has inherited it, or
 * -1; the caller may close it at once. */
int directory_start_inherited(const char *path, int user_fd, const struct prof_options *options,
                              const struct prof_directory_options *directory_options,
                              prof_recording **out);

/* For a process that is about to change from root to this user. Like directory_rotate, and the
 * segments that follow go where the user can write. */
int directory_hand_over(prof_recording *handle, uid_t user);

#endif
