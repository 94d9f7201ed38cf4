/* The processes of `prof record --outside`. Its caller is to notice no difference from a process
 * that has become the command, and yet must find the log complete on seeing that process end.
 *
 *     stand-in -> recorder -> minder -> command
 *
 * The stand-in has the pid that the caller knows. It hands its signals to the minder, stops when
 * the command does, and ends as the command did once the recorder has finished.
 *
 * The recorder is apart from it, so that it can be killed or crash without harm to the command, and
 * in a session of its own, so that it outlives a kill of the whole job. It is the command's
 * ancestor since Yama lets only those read a process's memory.
 *
 * The minder (record_minder.h) is the command's parent, and does what the stand-in cannot. */
#ifndef PROF_CLI_RECORD_STAND_IN_H
#define PROF_CLI_RECORD_STAND_IN_H

#include "cli/record_minder.h"

/* Forks, and returns 0 in the recorder, which must go on to one of the next two. The stand-in
 * returns only if there is to be no recording, with a failure(), and is then as it was before. */
int stand_in_fork_recorder(struct stand_in *stand_in);

void stand_in_accept(const struct stand_in *stand_in);
_Noreturn void stand_in_decline(const struct stand_in *stand_in, const char *reason);

#endif
