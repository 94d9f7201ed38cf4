/* What the environment asks of the preloaded library. It is read once, as hosts change it later. */
#ifndef PROF_PRELOAD_SETTINGS_H
#define PROF_PRELOAD_SETTINGS_H

#include "preload/continuous.h"
#include "preload/environment.h"

#include <limits.h>
#include <prof/prof.h>
#include <stdbool.h>

struct settings {
    struct prof_options options;
    char name[PROF_MAX_NAME + 2];
    char output[PATH_MAX]; /* absolute; empty if there is none */
    char output_id[OUTPUT_ID_SIZE];
    int output_fd;            /* inherited; or -1 */
    char directory[PATH_MAX]; /* absolute; empty if there is none */
    struct continuous continuous;
    uint64_t started_ns;
    bool listens;
    uint32_t socket_pid;   /* the one process that may have the named socket */
    char socket[PATH_MAX]; /* absolute; empty for the default place */
};

/* Returns 1 if anything is to be recorded, 0 if not, or a failure(). */
int settings_read(struct settings *settings);

#endif
