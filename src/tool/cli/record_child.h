/* The command of `prof record --outside`. Somebody has to stay and write the log, so here the
 * command is our child, and we stand in for it: its signals and its way of ending are passed on. */
#ifndef PROF_CLI_RECORD_CHILD_H
#define PROF_CLI_RECORD_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int gate;    /* it waits for a byte from this */
    int signals; /* a signalfd for all that we get */
    bool has_ended;
    int wait_status;
};

/* Makes a child that waits to run the command. Returns an exit status, having said why. */
int child_create(struct child *child, char **arguments, bool sends_output_to_errors);

/* One of these two must follow. The first lets go of the streams that are the command's now. */
void child_release(struct child *child, int log_fd);
void child_abandon(struct child *child);

/* Deals with the signals that have come, without waiting. Returns whether it is still there. */
bool child_tend(struct child *child);

/* Waits for its end, and then returns its exit status or dies of its signal. */
int child_finish(struct child *child);

#endif
