/* The recording that the environment asks for. Each process image has its own. */
#ifndef PROF_PRELOAD_ACTIVATION_H
#define PROF_PRELOAD_ACTIVATION_H

#include "base/own_fd.h"
#include "format/format.h"
#include "preload/obstacle.h"
#include "preload/settings.h"

#include <stdbool.h>
#include <sys/types.h>

/* One of these comes first. The settings must last. */
void activation_prepare(const struct settings *given);
void activation_stay_out(const struct settings *given, struct judgement judgement);

/* Whether an interposed call should do more than pass on: recording was asked for, and the call is
 * the host's own. */
bool activation_applies(void);

/* Begins the first recording of a program or a forked child, or puts it off: see cold_start.h. It
 * leaves errno alone. */
void activation_begin(void);

/* Opens the log for good, under the number in PROF_OUTPUT_FD, as its name may soon be out of reach.
 */
void activation_keep_log_open(void);

/* Ends the recording before something that it would not survive. Returns whether there was one. */
bool activation_suspend(enum end_reason reason);

/* Begins a new one, after that something has failed or passed. It leaves errno alone. */
void activation_resume(void);

/* Or instead, says in the log why none begins. */
void activation_stay_away(enum obstacle obstacle);

/* Ends the recording for good, with a note. Afterwards the library makes no system call. */
void activation_withdraw(enum obstacle obstacle);

/* Notes in the recording that a program is left out. This is safe in a child of vfork. */
void activation_note_left_out(const char *text);
void activation_note_own_obstacle(enum obstacle obstacle);

/* Ends every recording, and complains if that of the environment is incomplete. */
void activation_exit(void);

void activation_before_chroot(void);

/* Begins a recording that was put off, if it would be held to the new `limit`, which may be NULL.
 */
void activation_before_limit(int resource, const void *limit);

/* A change of the effective user to one other than root. */
struct user_change {
    uid_t user;
    bool is_for_good;   /* the real and saved user change too */
    bool has_privilege; /* until the change */

    /* What the first call below leaves for the second. */
    bool has_directory;
    struct own_fd directory;
    bool was_listening;
};

/* These move the outputs to where the new user can go on with them, and end them. The second is
 * called whether or not the change has succeeded. */
void activation_before_user_change(struct user_change *change);
void activation_after_user_change(const struct user_change *change);

/* The host could not make a process or a thread. Ends the recording and its threads, and returns
 * whether there were any, so that another try may succeed. It leaves errno alone. */
bool activation_give_way(void);

#endif
