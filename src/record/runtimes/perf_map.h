/* /tmp/perf-PID.map, where many runtimes list their generated code. For the collector alone. */
#ifndef PROF_RUNTIMES_PERF_MAP_H
#define PROF_RUNTIMES_PERF_MAP_H

#include "runtimes/code_index.h"

/* Its lines carry no times, so the newest counts. The file is read on if it was last read before
 * `time_ns`, which ends the life of earlier results. */
struct generated_code *perf_map_find(uintptr_t address, uint64_t time_ns);

void perf_map_close(void);
void perf_map_reset_after_fork(void);

#endif
