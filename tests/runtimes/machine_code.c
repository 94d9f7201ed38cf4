#include "machine_code.h"

#include "support/test.h"

#include <sys/mman.h>

enum { UNWIND_DATA_OFFSET = 64, START_FIELD = 32 };

uint8_t *map_code_page(void)
{
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        skip_because("no page may be both written and run here");
    }
    return page;
}

struct prof_jit_code emit(uint8_t *at, enum prof_jit_step step, const char *name)
{
    struct prof_jit_code code = {.size = sizeof code, .step = step, .start = at, .name = name};
    code.length = templates.functions[step].size;
    memset(at, 0xcc, CODE_ROOM);
    if (step == PROF_JIT_FIXED_FRAME) {
        code.frame_size = 40;
    } else if (step == PROF_JIT_UNWIND_DATA) {
        code.unwind_size = templates.unwind_data.size;
        code.unwind_data =
            memcpy(at + UNWIND_DATA_OFFSET, templates.unwind_data.start, code.unwind_size);
        int32_t distance = -(UNWIND_DATA_OFFSET + START_FIELD);
        memcpy(at + UNWIND_DATA_OFFSET + START_FIELD, &distance, sizeof distance);
    }
    memcpy(at, templates.functions[step].start, code.length);
    __builtin___clear_cache((char *)at, (char *)at + code.length);
    return code;
}
