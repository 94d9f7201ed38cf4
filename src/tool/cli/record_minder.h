/* The minder: the parent of the command of `prof record --outside` (see record_stand_in.h).
 *
 * A signal does not say whether it was sent to one process or to its whole group, in which case the
 * command has it already. The minder is in that group too, and nobody knows its pid. So it passes
 * on only those of the stand-in's signals that it did not get itself.
 *
 * The stand-in cannot tell of SIGKILL or SIGSTOP. The minder sees the first as the end of their
 * line, and looks for the second in /proc. */
#ifndef PROF_CLI_RECORD_MINDER_H
#define PROF_CLI_RECORD_MINDER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/signalfd.h>
#include <sys/types.h>

enum { SIGNALLED_STATUS = 128 };

/* As its descendants know it. They have all signals blocked. */
struct stand_in {
    pid_t pid;
    int line;  /* brings its news, and takes the command's wait statuses */
    int waker; /* a byte on this, or its end, continues the minder if the group was stopped */

    /* What the caller had set up. */
    sigset_t mask;
    bool ignores_children;
};

struct stand_in_news {
    struct signalfd_siginfo signal; /* number 0: it has stopped as it was told to, and runs again */
    uint64_t time_ns;
};

void restore_callers_signals(const struct stand_in *stand_in);

/* The rest is for the recorder. */
struct minder {
    pid_t pid;
    pid_t command;
    int line; /* ends when the command has */
};

/* Makes the minder, and its child that waits to run the command. Returns an exit status, having
 * said why. */
int minder_create(struct minder *minder, const struct stand_in *stand_in, char **arguments,
                  bool sends_output_to_errors);

/* Lets the command run, and lets go of the streams that are now its own. */
void minder_release(const struct minder *minder, int log_fd);

bool minder_has_command(const struct minder *minder);

/* Waits for the command's end; if it was not released, it never runs. Returns an exit status for
 * the stand-in to use if the minder was killed. */
int minder_finish(const struct minder *minder);

#endif
