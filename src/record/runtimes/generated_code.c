#include "runtimes/generated_code.h"

#include "base/clock.h"
#include "process/module.h"
#include "process/subject.h"
#include "runtimes/hotspot.h"
#include "runtimes/jit_ranges.h"
#include "runtimes/perf_map.h"

#include <string.h>

/* A handler can be held up between reading the clock and handing over its sample. */
#define LATE_SAMPLE_NS NS_PER_SECOND

static uint64_t sample_ns;

void generated_code_look_at(uint64_t time_ns)
{
    sample_ns = time_ns;
}

uint64_t generated_code_time(void)
{
    return sample_ns;
}

void generated_code_done_until(uint64_t time_ns)
{
    jit_ranges_set_horizon(time_ns > LATE_SAMPLE_NS ? time_ns - LATE_SAMPLE_NS : 0);
}

const struct generated_code *generated_code_at(uintptr_t address)
{
    struct generated_code *code = hotspot_function_at(address);
    code = code ? code : jit_ranges_find(address, sample_ns);
    code = code ? code : perf_map_find(address, sample_ns);
    if (code) {
        with_function_key(&code->function);
    }
    return code;
}

/* In this order: code is overwritten only after its removal has kept the bytes. */
bool generated_code_read(uintptr_t address, void *out, size_t size)
{
    bool is_read = subject_read(out, address, size);
    const struct generated_code *code =
        size ? jit_ranges_find(address + size - 1, sample_ns) : NULL;
    /* Pairs with jit_ranges_remove. */
    const uint8_t *kept =
        code ? atomic_load_explicit(&code->last_bytes, memory_order_acquire) : NULL;
    if (!kept) {
        return is_read;
    }
    uintptr_t start = code->function.start;
    size_t before = address < start ? start - address : 0;
    memset(out, 0, before);
    memcpy((uint8_t *)out + before, kept + (address + before - start), size - before);
    return true;
}

bool generated_code_is_fleeting(void)
{
    return perf_map_is_open() || hotspot_is_found();
}

void generated_code_close(void)
{
    jit_ranges_set_horizon(NEVER);
    perf_map_close();
    hotspot_close();
}

void generated_code_reset_after_fork(void)
{
    jit_ranges_mend_after_fork();
    jit_ranges_set_horizon(NEVER);
    perf_map_reset_after_fork();
    hotspot_reset_after_fork();
}
