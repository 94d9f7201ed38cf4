/* gcc moves the first loop to work.cold. */
#include "burn.h"

__attribute__((cold, noinline)) void complain(void)
{
    __asm__ volatile("");
}

__attribute__((noinline)) int work(int is_odd)
{
    if (is_odd) {
        complain();
        BURN();
        return 1;
    }
    BURN();
    return 0;
}

int main(int count, char **arguments)
{
    (void)arguments;
    return work(count - 1) + work(count) - 1;
}
