/* The public calls about directories. <prof/prof.h> has their contracts. */
#ifndef PROF_RECORDER_DIRECTORY_H
#define PROF_RECORDER_DIRECTORY_H

#include <prof/prof.h>

int directory_start(const char *path, const struct prof_options *options,
                    const struct prof_directory_options *directory_options, prof_recording **out);
int directory_rotate(prof_recording *handle);

#endif
