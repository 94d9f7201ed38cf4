#include "adoption/installed.h"

#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

int install_and_move(void **state)
{
    int result = scratch_enter(state);
    run_ok(CMAKE_PROGRAM " --install " TEST_BINARY_DIR "/.. --prefix \"$PWD/first\"");
    run_ok("mv first prefix");
    return result;
}

void skip_unless(const char *command)
{
    const struct command_result *result = run("%s", command);
    if (result->status != 0) {
        print_message("Skipped, since this failed: %s\n%s", command, result->err);
        skip();
    }
}
