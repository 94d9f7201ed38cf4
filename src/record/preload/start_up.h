/* Accounts for the CPU time that a program uses before the library can sample it: exec, the loader
 * and other libraries' constructors. A process's clock runs on through exec, so the image before
 * leaves word in the environment of how much was its own. */
#ifndef PROF_PRELOAD_START_UP_H
#define PROF_PRELOAD_START_UP_H

#include "collector/cpu_accounting.h"

#include <stddef.h>

enum { HANDOVER_SIZE = 64 };

/* So much of a cold process's time is not sampled, as a sample would cost several times as much as
 * a process that ends within it. */
#define COLD_UNTIMED_NS NS_PER_MS

/* Call these before and after the first recording of a program or a forked child is started. */
void start_up_ends(bool is_forked);
void start_up_report(const prof_recording *recording);

/* Between those: the recording is put off, and the host goes on. */
void start_up_goes_cold(void);

struct start_up_time start_up_time(void);

/* The room that start_up_hand_over needs in `copy`, in pointers. */
size_t start_up_environment_size(char *const *environment);

/* The environment for the next image: a copy with our word added, if that image will be recorded.
 */
char *const *start_up_hand_over(char *const *environment, char **copy, char word[HANDOVER_SIZE]);

#endif
