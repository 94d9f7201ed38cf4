/* The tools that read our exports. */
#ifndef TESTS_EXPORTS_TOOLS_H
#define TESTS_EXPORTS_TOOLS_H

#include "support/command.h"
#include "support/test.h"

#define NODE_MODULES TEST_SOURCE_DIR "/node_modules"

/* It must keep its files in the scratch directory, and take names from the profile alone. */
#define GO_PPROF "PPROF_TMPDIR=. go tool pprof -symbolize=none -unit=ms "

#endif
