/* Tells gVisor from Linux, which it stands in for in some sandboxes and clouds. */
#ifndef PROF_BASE_GVISOR_H
#define PROF_BASE_GVISOR_H

#include <stdbool.h>
#include <time.h>

/* Linux gives its tick as the coarse clock's resolution, and gVisor a nanosecond. */
static inline bool is_gvisor(void)
{
    struct timespec resolution;
    return clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) == 0 && resolution.tv_sec == 0 &&
           resolution.tv_nsec == 1;
}

#endif
