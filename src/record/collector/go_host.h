/* What the collector does for a Go program under `prof record`. Go exits by a bare system call, so
 * whatever has not been written by then is lost. */
#ifndef PROF_COLLECTOR_GO_HOST_H
#define PROF_COLLECTOR_GO_HOST_H

#include <stdint.h>

/* Readies the handlers for Go's stacks, and notes how the recordings will end. */
void go_host_tend(void);

/* For Go, a hundredth of the time that the program has run, from 4 ms up to the usual interval. */
uint64_t go_host_flush_interval(uint64_t usual_ns);

#endif
