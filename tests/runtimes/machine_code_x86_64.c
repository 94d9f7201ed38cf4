#include "machine_code.h"

/* mov %rdi,%rax; mov %rsi,%rdi; mov %rdx,%rsi; call *%rax */
#define CALL_ARGUMENT "\x48\x89\xf8\x48\x89\xf7\x48\x89\xd6\xff\xd0"

/* push %rbp; mov %rsp,%rbp; sub $32,%rsp ... leave; ret */
static const char framed[] = "\x55\x48\x89\xe5\x48\x83\xec\x20" CALL_ARGUMENT "\xc9\xc3";

/* sub $40,%rsp ... add $40,%rsp; ret */
static const char fixed[] = "\x48\x83\xec\x28" CALL_ARGUMENT "\x48\x83\xc4\x28\xc3";

/* push %rbp; xor %ebp,%ebp; sub $16,%rsp ... add $16,%rsp; pop %rbp; ret */
static const char described[] =
    "\x55\x31\xed\x48\x83\xec\x10" CALL_ARGUMENT "\x48\x83\xc4\x10\x5d\xc3";

static const char unwind_data[] =
    /* The common entry: "zR", addresses relative to themselves; the frame ends at %rsp + 8. */
    "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
    /* The function's: its start (filled in later), its length, and no more data. */
    "\x1c\0\0\0\x1c\0\0\0????\x18\0\0\0\0"
    /* At 1: 16 bytes, with %rbp saved. At 7: 32. At 22: 16. At 23: 8, and %rbp is back. */
    "\x41\x0e\x10\x86\x02\x46\x0e\x20\x4f\x0e\x10\x41\x0e\x08\xc6"
    "\0\0\0";

const struct templates templates = {
    .functions = {[PROF_JIT_FRAME_POINTER] = {framed, sizeof framed - 1},
                  [PROF_JIT_FIXED_FRAME] = {fixed, sizeof fixed - 1},
                  [PROF_JIT_UNWIND_DATA] = {described, sizeof described - 1}},
    .unwind_data = {unwind_data, sizeof unwind_data},
};
