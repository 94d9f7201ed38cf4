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
