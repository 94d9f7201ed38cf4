#include "machine_code.h"

#include "support/test.h"

#include <sys/mman.h>

/* mov %rdi,%rax; mov %rsi,%rdi; mov %rdx,%rsi; call *%rax */
#define CALL_ARGUMENT "\x48\x89\xf8\x48\x89\xf7\x48\x89\xd6\xff\xd0"

/* push %rbp; mov %rsp,%rbp; sub $32,%rsp ... leave; ret */
static const char framed[] = "\x55\x48\x89\xe5\x48\x83\xec\x20" CALL_ARGUMENT "\xc9\xc3";

/* sub $40,%rsp ... add $40,%rsp; ret */
static const char fixed[] = "\x48\x83\xec\x28" CALL_ARGUMENT "\x48\x83\xc4\x28\xc3";

/* push %rbp; xor %ebp,%ebp; sub $16,%rsp ... add $16,%rsp; pop %rbp; ret */
static const char described[] =
    "\x55\x31\xed\x48\x83\xec\x10" CALL_ARGUMENT "\x48\x83\xc4\x10\x5d\xc3";

enum { UNWIND_DATA_OFFSET = 64, START_FIELD = 32 };

static const char unwind_data[] =
    /* The common entry: "zR", addresses relative to themselves; the frame ends at %rsp + 8. */
    "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
    /* The function's: its start (filled in below), its length, and no more data. */
    "\x1c\0\0\0\x1c\0\0\0????\x18\0\0\0\0"
    /* At 1: 16 bytes, with %rbp saved. At 7: 32. At 22: 16. At 23: 8, and %rbp is back. */
    "\x41\x0e\x10\x86\x02\x46\x0e\x20\x4f\x0e\x10\x41\x0e\x08\xc6"
    "\0\0\0";

uint8_t *map_code_page(void)
{
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        skip();
    }
    return page;
}

struct prof_jit_code emit(uint8_t *at, enum prof_jit_step step, const char *name)
{
    struct prof_jit_code code = {.size = sizeof code, .step = step, .start = at, .name = name};
    const char *bytes = framed;
    code.length = sizeof framed - 1;
    memset(at, 0xcc, CODE_ROOM);
    if (step == PROF_JIT_FIXED_FRAME) {
        bytes = fixed;
        code.length = sizeof fixed - 1;
        code.frame_size = 40;
    } else if (step == PROF_JIT_UNWIND_DATA) {
        bytes = described;
        code.length = sizeof described - 1;
        code.unwind_data = memcpy(at + UNWIND_DATA_OFFSET, unwind_data, sizeof unwind_data);
        code.unwind_size = sizeof unwind_data;
        int32_t distance = -(UNWIND_DATA_OFFSET + START_FIELD);
        memcpy(at + UNWIND_DATA_OFFSET + START_FIELD, &distance, sizeof distance);
    }
    memcpy(at, bytes, code.length);
    return code;
}
