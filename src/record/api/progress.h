/* The public calls about recordings that are under way. <prof/prof.h> has their contracts. */
#ifndef PROF_API_PROGRESS_H
#define PROF_API_PROGRESS_H

#include <prof/prof.h>

int progress_flush(void);
int progress_stats(prof_recording *handle, struct prof_recording_stats *stats);
int progress_fd_stats(int fd, struct prof_recording_stats *stats);

#endif
