#include "collector/go_host.h"

#include "base/clock.h"
#include "process/modules.h"
#include "recording/recording.h"
#include "sampler/slot.h"
#include "stacks/go_step.h"

#include <sys/auxv.h>

#define SHORTEST_INTERVAL_NS (4 * NS_PER_MS)

static uint64_t first_round_ns;

void go_host_tend(void)
{
    if (!sampler.is_host_go) {
        return;
    }
    if (!first_round_ns) {
        first_round_ns = clock_now();
        struct module *program = modules_find_by_id(0, getauxval(AT_PHDR));
        if (program) {
            go_find_goroutines(program);
        }
    }
    for (struct recording *each = recordings_first(); each; each = each->next) {
        recording_note(each, SHORTCOMING_GO_EXIT, 0,
                       "Go exits without telling its libraries; a recording that lasts until then "
                       "has no end, and lacks its last 1% or 4 ms");
    }
}

uint64_t go_host_flush_interval(uint64_t usual_ns)
{
    uint64_t interval_ns = sampler.is_host_go ? (clock_now() - first_round_ns) / 100 : usual_ns;
    interval_ns = interval_ns > SHORTEST_INTERVAL_NS ? interval_ns : SHORTEST_INTERVAL_NS;
    return interval_ns < usual_ns ? interval_ns : usual_ns;
}
