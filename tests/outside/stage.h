/* What the tests of sampling from outside share. All runs as an unprivileged user, in a scratch
 * directory that has ./target and bin/prof. */
#ifndef TESTS_OUTSIDE_STAGE_H
#define TESTS_OUTSIDE_STAGE_H

#include "live/processes.h"
#include "support/command.h"
#include "support/measured.h"
#include "support/privilege.h"
#include "support/scratch.h"

#include <signal.h>
#include <stdio.h>

#define WITHOUT_PERF TEST_BINARY_DIR "/without_perf "
#define WHOLE_HOT_STACK "_start;*;main;*hot_caller;hot_leaf"

/* For each test, and for the group. The last skips it all where perf events are refused. */
#define STAGED_TEST(test) cmocka_unit_test_setup_teardown(test, stage_clear, kill_processes)
int stage_clear(void **state);
int stage_set(void **state);

/* Starts ./target with these steps, of which one is `ready`. */
pid_t start_target(const char *steps);

/* Starts `prof record` with these options, and returns once prof.log has begun. */
__attribute__((format(printf, 1, 2))) pid_t attach(const char *format, ...);

/* Lets the target go on, and returns the log once both have ended well. */
const struct measured *run_to_end(pid_t target, pid_t recorder);

void require_root(void);

#endif
