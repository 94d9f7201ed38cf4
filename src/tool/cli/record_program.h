/* Finds the command that `prof record` is to run, and checks that a library can be preloaded into
 * it. */
#ifndef PROF_CLI_RECORD_PROGRAM_H
#define PROF_CLI_RECORD_PROGRAM_H

#include "preload/obstacle.h"

#include <limits.h>

/* These return an exit status, having said why. */
int check_program(const char *name, struct judgement *judgement);
int find_own_library(const char *file, char path[PATH_MAX]); /* installed with this program */
int arrange_preloading(bool with_heap);

/* Says so on standard error and in the log, which the environment must name by now. `hindrance`
 * is why it is not sampled from outside, or NULL. */
void report_left_out(const char *name, struct judgement judgement, const char *hindrance);

#endif
