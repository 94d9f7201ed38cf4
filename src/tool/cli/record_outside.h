/* `prof record --pid` and `--outside`. */
#ifndef PROF_CLI_RECORD_OUTSIDE_H
#define PROF_CLI_RECORD_OUTSIDE_H

#include "command/command.h"
#include "outside/outside_log.h"

struct outside_request {
    struct outside_options options;
    struct outside_destination destination; /* without its descriptor */
    const char *log_path;                   /* or the directory's, for messages */
    bool is_quiet;
};

/* These return an exit status, having said why. */

/* The operands are lists of pids. */
int record_pids(const struct invocation *invocation, struct outside_request *request);

/* The session must be open. It returns only if the command was not run, and else ends as that does.
 */
int record_child(struct outside_request *request, char **arguments);

#endif
