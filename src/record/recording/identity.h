/* Who this process is, as the header of each recording says it. */
#ifndef PROF_RECORDING_IDENTITY_H
#define PROF_RECORDING_IDENTITY_H

#include "format/log_event.h"

#include <prof/prof.h>

/* `arguments` are those of main, or NULL. */
void identity_set_command(char *const *arguments);

/* Fills in all but the times. The options must be resolved. Needs the recorder's lock, if the
 * recorder runs. */
void identity_fill_header(struct log_header *header, const struct prof_options *options,
                          uint64_t handle);

#endif
