/* A linker may fold the two into one. */
#include "burn.h"

__attribute__((noinline)) void never_called(void)
{
    BURN();
}

__attribute__((noinline)) void really_called(void)
{
    BURN();
}

int main(int count, char **arguments)
{
    (void)arguments;
    (count > 9 ? never_called : really_called)();
    return 0;
}
