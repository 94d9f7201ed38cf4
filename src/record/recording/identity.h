/* Who this process is, as the header of each recording says it. */
#ifndef PROF_RECORDING_IDENTITY_H
#define PROF_RECORDING_IDENTITY_H

#include "format/log_event.h"

/* `arguments` are those of main, or NULL. */
void identity_set_command(char *const *arguments);

/* Fills in all but the recording's settings and name. Needs the recorder's lock. */
void identity_fill_header(struct log_header *header, uint64_t handle);

#endif
