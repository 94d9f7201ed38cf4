/* A running process that listens for viewers, named by its pid or by its socket's path. */
#ifndef PROF_COMMAND_TARGET_H
#define PROF_COMMAND_TARGET_H

#include <stdbool.h>

struct target_problem {
    char text[512]; /* a sentence with the cause and the remedy */
};

/* Whether the operand names a process, and not a log: it is a socket, or a number that is no file.
 */
bool target_is_live(const char *target);

/* Whether it is the pid of no process. */
bool target_is_gone(const char *target);

/* Returns a blocking descriptor that carries a wall-clock log from now on; or else a negative
 * errno, having filled in `problem`. It never waits, and prints nothing. */
int target_connect(const char *target, struct target_problem *problem);

/* The same, but a process that does not listen is sampled from outside, which gives only CPU time.
 * That takes a moment to begin, and is said on standard error the first time. */
int target_connect_or_sample(const char *target, struct target_problem *problem);

/* Asks the process to end the recording in good order. Read on to the end to get the rest. */
void target_finish(int connection);

/* Why a process closes a connection before its first byte. */
extern const char target_refusal[];

#endif
