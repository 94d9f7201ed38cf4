/* Records this process for a moment with the installed library, to see what really works. */
#ifndef PROF_CLI_DOCTOR_TRIAL_H
#define PROF_CLI_DOCTOR_TRIAL_H

#include <prof/reader.h>

enum { TRIAL_HZ = 4000 }; /* above every kernel's tick rate */

struct trial {
    prof_profile *profile; /* the caller frees it */
    uint32_t tick_ns;
};

/* Returns NULL, or the reason why nothing could be recorded. */
const char *trial_run(const char *library_path, struct trial *trial);

#endif
