#include "recording/demand.h"

#include "recording/recording.h"

static struct demand *const demand = &recorder.demand;

static bool is_for_process(const struct recording *recording)
{
    return !recording->is_suspended && !(recording->options.flags & PROF_THIS_THREAD);
}

static uint32_t depth_of(const struct recording *recording)
{
    return recording_is_active(recording) ? recording->options.max_depth : 0;
}

static uint32_t process_hz_of(const struct recording *recording)
{
    return recording_is_active(recording) && is_for_process(recording) ? recording->options.hz : 0;
}

static void count_in_peak(struct peak *peak, uint32_t value, int step)
{
    if (value > peak->value) {
        *peak = (struct peak){.value = value};
    }
    peak->holders += value == peak->value ? step : 0;
}

static void count(const struct recording *recording, int step)
{
    uint32_t flags = recording->options.flags;
    count_in_peak(&demand->depth, depth_of(recording), step);
    count_in_peak(&demand->process_hz, process_hz_of(recording), step);
    if (recording_is_active(recording)) {
        demand->with_python += flags & PROF_PYTHON ? step : 0;
        demand->with_chosen_threads += flags & PROF_THIS_THREAD ? step : 0;
    }
    if (recording->state == RECORDING_RUNNING) {
        demand->running += step;
        demand->running_for_process += is_for_process(recording) ? step : 0;
        demand->running_with_spans += flags & PROF_SPANS ? step : 0;
    }
}

void demand_withdraw(const struct recording *recording)
{
    count(recording, -1);
}

void demand_enter(const struct recording *recording)
{
    count(recording, 1);
}

static uint32_t value_of_peak(struct peak *peak, uint32_t (*value_of)(const struct recording *))
{
    if (peak->holders == 0) {
        peak->value = 0;
        for (const struct recording *each = recordings_first(); each; each = each->next) {
            count_in_peak(peak, value_of(each), 1);
        }
    }
    return peak->value;
}

uint32_t demanded_depth(void)
{
    return value_of_peak(&demand->depth, depth_of);
}

uint32_t demanded_process_hz(void)
{
    return value_of_peak(&demand->process_hz, process_hz_of);
}
