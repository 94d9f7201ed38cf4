/* Spins in assembly whose unwind data is missing or wrong, with misleading values on the stack.
 * Exposes: walks that crash, loop, or report a caller that is not one. */
#include "host.h"

typedef void spinner(uint64_t steps, uintptr_t garbage);
spinner hot_no_data, hot_no_data_no_frame, hot_frame_pointer, hot_unnoted_push, hot_huge_frame,
    hot_wild_base, hot_own_caller, hot_endless_rule;

KEEP void never_a_caller(void)
{
    SPIN(10);
}

/* It has a frame pointer, which a careless walk would follow past it. */
KEEP static void call_spinner(spinner *spin, uint64_t steps, uintptr_t garbage)
{
    CHECK(__builtin_frame_address(0));
    spin(steps, garbage);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    static spinner *const spinners[] = {
        hot_no_data,    hot_no_data_no_frame, hot_frame_pointer, hot_unnoted_push,
        hot_huge_frame, hot_wild_base,        hot_own_caller,    hot_endless_rule,
    };
    double deadline = now() + duration(argc, argv);
    uintptr_t decoy[] = {(uintptr_t)decoy, (uintptr_t)never_a_caller + 1};
    uintptr_t garbage[] = {0, UINTPTR_MAX, (uintptr_t)decoy, decoy[1]};
    long calls = 0;
    for (; calls < COUNT(spinners) || now() < deadline; calls++) {
        /* The first round spans many ticks, so that none of the spinners is missed by chance. */
        call_spinner(spinners[calls % COUNT(spinners)], calls < COUNT(spinners) ? 80000000 : 300000,
                     garbage[calls / COUNT(spinners) % COUNT(garbage)]);
    }
    printf("ok %ld calls\n", calls);
    return 0;
}
