/* Records itself into prof.log. */
#include <fcntl.h>
#include <prof/prof.h>
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void hot(void)
{
    while (clock() < CLOCKS_PER_SEC / 4) {
        for (volatile int i = 0; i < 1000000; i++) {
        }
    }
}

int main(void)
{
    int log = open("prof.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (prof_enable(log, NULL) != 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    hot();
    return prof_disable(log) != 0;
}
