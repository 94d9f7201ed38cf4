/* What the environment asks of the preloaded library. It is read once, as hosts change it later. */
#ifndef PROF_PRELOAD_SETTINGS_H
#define PROF_PRELOAD_SETTINGS_H

#include "base/own_fd.h"
#include "preload/continuous.h"
#include "preload/environment.h"

#include <limits.h>
#include <prof/prof.h>
#include <stdbool.h>

struct settings {
    struct prof_options options;
    char name[PROF_MAX_NAME + 2];
    char output[PATH_MAX]; /* absolute; empty if there is none */
    bool has_output_id;
    dev_t output_device;
    ino_t output_inode;
    int output_fd;            /* inherited; or -1 */
    char directory[PATH_MAX]; /* absolute; empty if there is none */
    struct continuous continuous;
    uint64_t started_ns;
    bool names_signal;
    bool are_groups_large;
    bool listens;
    uint32_t socket_pid;   /* the one process that may have the named socket */
    char socket[PATH_MAX]; /* absolute; empty for the default place */
};

/* Returns 1 if anything is to be recorded, 0 if not, or a failure(). */
int settings_read(struct settings *settings);

/* Opens the log by its name. On failure errno says why. */
struct own_fd settings_open_log(const struct settings *settings);

/* Whether this is the log that `prof record` made. A number or a name may stand for another file by
 * now: the host's own, or the next run's log. */
bool settings_name_log(const struct settings *settings, const struct own_fd *fd);

/* The limits are for the whole command, so a new recording gets what is left. Returns whether that
 * is any. `log` is NULL for the directory. */
bool settings_get_options(const struct settings *settings, const struct own_fd *log,
                          struct prof_options *options);

#endif
