/* The environment variables that set the preloaded library going. docs/preload.md explains them. */
#ifndef PROF_PRELOAD_ENVIRONMENT_H
#define PROF_PRELOAD_ENVIRONMENT_H

#include <inttypes.h>

#define ENV_OUTPUT "PROF_OUTPUT"
#define ENV_OUTPUT_FD "PROF_OUTPUT_FD"
#define ENV_OUTPUT_ID "PROF_OUTPUT_ID"
#define ENV_STDERR_ID "PROF_STDERR_ID"
#define ENV_DIR "PROF_DIR"         /* continuous.c has the variables that go with it */
#define ENV_STARTED "PROF_STARTED" /* by clock_now: when the limit on duration began to run */
#define ENV_FIRST_PID "PROF_FIRST_PID"
#define ENV_CPU_BEFORE "PROF_CPU_BEFORE"
#define ENV_LARGE_GROUPS "PROF_LARGE_GROUPS" /* see task_room.h */
#define ENV_LISTEN "PROF_LISTEN"
#define ENV_LISTEN_PID "PROF_LISTEN_PID"
#define ENV_NAME "PROF_NAME"
#define ENV_HZ "PROF_HZ"
#define ENV_MAX_DEPTH "PROF_MAX_DEPTH"
#define ENV_PYTHON "PROF_PYTHON"
#define ENV_SIGNAL "PROF_SIGNAL"
#define ENV_WALL "PROF_WALL"
#define ENV_SPANS "PROF_SPANS"
#define ENV_SPAN_THRESHOLD "PROF_SPAN_THRESHOLD"
#define ENV_HEAP "PROF_HEAP"
#define ENV_HEAP_INTERVAL "PROF_HEAP_INTERVAL"

/* What is preloaded too, for ENV_HEAP. */
#define HEAP_LIBRARY_FILE "libprof-heap.so.0"

/* The value of ENV_CPU_BEFORE: a pid, and its CPU time in nanoseconds at its last exec. */
#define CPU_BEFORE_FORMAT "%d:%" PRIu64

/* The value of ENV_OUTPUT_ID and ENV_STDERR_ID: the file's device and inode, as uintmax_t. */
#define OUTPUT_ID_FORMAT "%ju:%ju"
enum { OUTPUT_ID_SIZE = 48 };

/* Where the log or directory is kept open if its path will not do. It is above the numbers that
 * shells and scripts pick. */
enum { KEPT_NUMBER = 200 };

#endif
