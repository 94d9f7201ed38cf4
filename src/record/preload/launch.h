/* What every call that starts a program has in common: the program is judged, and if the library
 * would harm it, it gets an environment without the library.
 *
 * All of this is safe in a child of vfork, which is why the caller provides the memory, from its
 * stack. errno is left alone. */
#ifndef PROF_PRELOAD_LAUNCH_H
#define PROF_PRELOAD_LAUNCH_H

#include "preload/obstacle.h"

struct launch {
    const char *program;
    bool searches_path;
    int directory; /* where relative paths start */
    char *const *environment;
    struct judgement judgement;
};

/* Until this is called, every program is started as the host asks. */
void launches_prepare(void);

/* From now on no program gets the library, and none is looked at, as that takes system calls. */
void launches_leave_all_out(void);

/* Fills in the judgement. Returns the bytes that launch_adapt_environment needs, usually 0. */
size_t launch_judge(struct launch *launch);

/* Takes the library out of LD_PRELOAD, in a copy of the environment that is made in `room`. */
void launch_adapt_environment(struct launch *launch, void *room);

/* Says in the log that the program is left out, if it is. */
void launch_report(const struct launch *launch);

#endif
