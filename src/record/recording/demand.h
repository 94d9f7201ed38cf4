/* What the recordings ask for together. It is kept up to date as they change, so that beginning or
 * ending one takes no walk through all the others. Everything here needs the recorder's lock. */
#ifndef PROF_RECORDING_DEMAND_H
#define PROF_RECORDING_DEMAND_H

#include <stdint.h>

struct recording;

/* The highest of some values. With no holders it is only an upper bound. */
struct peak {
    uint32_t value;
    int holders;
};

struct demand {
    /* Of the active recordings. */
    struct peak depth;
    struct peak process_hz;
    int with_python;
    int with_chosen_threads;

    int running;
    int running_for_process;
    int running_with_spans;
};

/* Call the first before a recording's state or suspension changes, and the second after. */
void demand_withdraw(const struct recording *recording);
void demand_enter(const struct recording *recording);

/* These are 0 if no active recording asks. The rate is of those that cover every thread. */
uint32_t demanded_depth(void);
uint32_t demanded_process_hz(void);

#endif
