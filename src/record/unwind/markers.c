#include "unwind/markers.h"

#define FIRST_MARKER UINT64_C(0x5a00000000000000) /* no address looks like this */
#define MARKER_SPACING (UINT64_C(1) << 32)

static const struct source unknown = {.base = BASE_UNKNOWN};

static uintptr_t marker(uint64_t index)
{
    return FIRST_MARKER + index * MARKER_SPACING;
}

static uint64_t nearest_index(uintptr_t value)
{
    return (value - FIRST_MARKER + MARKER_SPACING / 2) / MARKER_SPACING;
}

uintptr_t marker_of_register(const struct markers *markers, unsigned number)
{
    return marker(number) + markers->skew;
}

bool is_near_marker(uintptr_t address)
{
    return nearest_index(address) < CPU_REGISTER_COUNT + MAX_MARKED_LOADS;
}

bool marker_load(struct markers *markers, uintptr_t address, uintptr_t *word)
{
    unsigned load = 0;
    while (load < markers->load_count && markers->load_addresses[load] != address) {
        load++;
    }
    if (load == MAX_MARKED_LOADS) {
        return false;
    }
    if (load == markers->load_count) {
        markers->load_addresses[markers->load_count++] = address;
    }
    *word = marker(CPU_REGISTER_COUNT + load);
    return true;
}

static struct source offset_from(unsigned base, uintptr_t base_value, uintptr_t value)
{
    const intptr_t limit = (intptr_t)1 << (SOURCE_OFFSET_BITS - 1);
    intptr_t offset = (intptr_t)(value - base_value);
    if (offset < -limit || offset >= limit) {
        return unknown;
    }
    return source_make(base, (int)offset, false);
}

static struct source explain_sum(const struct markers *markers, uintptr_t value,
                                 uintptr_t caller_sp)
{
    uint64_t index = nearest_index(value);
    if (index < CPU_REGISTER_COUNT) {
        return offset_from((unsigned)index, marker_of_register(markers, (unsigned)index), value);
    }
    return caller_sp ? offset_from(BASE_CALLER_SP, caller_sp, value) : unknown;
}

struct source marker_explain(const struct markers *markers, uintptr_t value, uintptr_t caller_sp)
{
    uint64_t load = nearest_index(value) - CPU_REGISTER_COUNT;
    if (load >= markers->load_count || value != marker(CPU_REGISTER_COUNT + load)) {
        return is_near_marker(value) ? explain_sum(markers, value, caller_sp) : unknown;
    }
    uintptr_t address = markers->load_addresses[load];
    uintptr_t base_of_loads = nearest_index(address) == nearest_index(caller_sp) ? caller_sp : 0;
    struct source source = base_of_loads ? offset_from(BASE_CALLER_SP, caller_sp, address)
                                         : explain_sum(markers, address, 0);
    source.is_load = source.base != BASE_UNKNOWN;
    return source;
}
