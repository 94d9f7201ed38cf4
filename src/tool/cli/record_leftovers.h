/* What the processes that `prof record` runs beside a command must not leave for it to notice. */
#ifndef PROF_CLI_RECORD_LEFTOVERS_H
#define PROF_CLI_RECORD_LEFTOVERS_H

#include <signal.h>

/* A blocked SIGCHLD would stay pending across the exec, for the command to find. */
void forget_child_signal(const sigset_t *pending_before);

/* A pipe must end when the command closes it. This keeps standard error, `kept`, and our own
 * descriptors, which are those that close at exec. */
void close_inherited_descriptors(int kept);

#endif
