/* /tmp/perf-PID.map, where many runtimes list their generated code. For the collector alone. */
#ifndef PROF_RUNTIMES_PERF_MAP_H
#define PROF_RUNTIMES_PERF_MAP_H

#include "base/own_fd.h"
#include "runtimes/code_index.h"

/* Its lines carry no times, so the newest counts. The file is read on if it was last read before
 * `time_ns`, which ends the life of earlier results. */
struct generated_code *perf_map_find(uintptr_t address, uint64_t time_ns);

/* The map of another process, which perf_map_find uses while it is selected. The opener is called
 * until it gives a file. perf_map_create returns NULL if there is no memory. */
struct perf_map;
typedef struct own_fd perf_map_opener(void *context);
struct perf_map *perf_map_create(perf_map_opener *open, void *context);
void perf_map_select(struct perf_map *selected);
void perf_map_destroy(struct perf_map *destroyed);

/* Whether the file can be the map of a process of this user, whose /proc/PID/stat is given. */
bool perf_map_belongs_to(const struct own_fd *file, uid_t user, const char *stat_text);

/* Whether this process has been found to have one. */
bool perf_map_is_open(void);

void perf_map_close(void);
void perf_map_reset_after_fork(void);

#endif
