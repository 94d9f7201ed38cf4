/* Spends a tenth of a second of CPU time, on the line that names it. */
#include <time.h>

#define BURN()                                                                                     \
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {                            \
        for (volatile int i = 0; i < 500000; i++) {                                                \
        }                                                                                          \
    }                                                                                              \
    (void)0
