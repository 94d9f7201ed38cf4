/* Where the preloaded library begins, before the host's main. */
#include "api/copies.h"
#include "api/lifecycle.h"
#include "preload/activation.h"
#include "preload/cold_start.h"
#include "preload/complaint.h"
#include "preload/launch.h"
#include "preload/public_signal.h"
#include "preload/signal_stacks.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <errno.h>
#include <stdlib.h>

COPY_NOTE(COPY_IS_PRELOADED);

static struct settings settings;

/* sampler/signal_setup.h explains the choice. */
static void prepare_signals(void)
{
    sampler.is_never_blocked = true;
    if (!settings.names_signal && !is_above_tick_rate(settings.options.hz)) {
        public_signal_yield(UINT64_MAX);
    }
    public_signal_yield_if_in_use();
    signal_stack_install(signal_stack_create(NULL));
}

__attribute__((constructor(102))) static void activate(int count, char **arguments)
{
    (void)count;
    int saved_errno = errno;
    lifecycle_initialise(arguments);
    /* If the library is preloaded twice, under two names, the first does the work. */
    bool is_elected = copies_elect(&prof_calls_of_this_copy) == &prof_calls_of_this_copy;
    int result = is_elected ? settings_read(&settings) : 0;
    complaints_prepare();
    struct judgement judgement = obstacles_prepare(arguments);
    if (judgement.obstacle == OBSTACLE_NONE) {
        launches_prepare();
    }
    if (result > 0 && judgement.obstacle != OBSTACLE_NONE) {
        activation_stay_out(&settings, judgement); /* it was started in a way that we did not see */
    } else if (result < 0 || (result > 0 && public_signal() < 0)) {
        complain("is not recorded");
    } else if (result > 0) {
        activation_prepare(&settings);
        sampler.is_host_go = obstacles_is_host_go();
        prepare_signals();
        cold_start_prepare(&settings);
        complaints_outlast_exit_handlers();
        at_quick_exit(activation_exit);
        activation_begin();
    }
    errno = saved_errno;
}
