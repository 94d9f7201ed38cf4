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

/* The operands are lists of pids. Returns an exit status, having said why. */
int record_pids(const struct invocation *invocation, struct outside_request *request);

/* Ends as the command does. `why` it goes this way is said, unless NULL. Returns only if it was not
 * run: a failure() if nothing can be sampled from outside, or else an exit status, having said why.
 */
int record_child(struct outside_request *request, char **arguments, const char *why);

#endif
