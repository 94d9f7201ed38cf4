/* Accounts for the CPU time that a program uses before the library can sample it: exec, the loader
 * and other libraries' constructors. A process's clock runs on through exec, so the image before
 * leaves word in the environment of how much was its own. */
#ifndef PROF_PRELOAD_START_UP_H
#define PROF_PRELOAD_START_UP_H

#include <prof/prof.h>
#include <stddef.h>

enum { HANDOVER_SIZE = 64 };

/* Call these before and after the first recording of a program or a forked child is started. */
void start_up_ends(void);
void start_up_report(const prof_recording *recording);

/* The room that start_up_hand_over needs in `copy`, in pointers. */
size_t start_up_environment_size(char *const *environment);

/* The environment for the next image: a copy with our word added, if that image will be recorded.
 */
char *const *start_up_hand_over(char *const *environment, char **copy, char word[HANDOVER_SIZE]);

#endif
