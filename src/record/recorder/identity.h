/* Who this process is, as the header of each recording says it. */
#ifndef PROF_RECORDER_IDENTITY_H
#define PROF_RECORDER_IDENTITY_H

#include "format/log_event.h"

/* `arguments` are those of main, or NULL. */
void identity_set_command(char *const *arguments);

/* Fills in all but the recording's settings and name. Needs the recorder's lock. */
void identity_fill_header(struct log_header *header);

void identity_reset_after_fork(void);

#endif
