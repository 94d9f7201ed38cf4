#include "machine_code.h"

/* mov x3, x0; mov x0, x1; mov x1, x2; blr x3 */
#define CALL_ARGUMENT 0xaa0003e3, 0xaa0103e0, 0xaa0203e1, 0xd63f0060
#define RETURN 0xd65f03c0

/* stp x29, x30, [sp, #-16]!; mov x29, sp; sub sp, sp, #32 ... mov sp, x29; ldp x29, x30, [sp], #16
 */
static const uint32_t framed[] = {0xa9bf7bfd, 0x910003fd, 0xd10083ff, CALL_ARGUMENT,
                                  0x910003bf, 0xa8c17bfd, RETURN};

/* sub sp, sp, #48; str x30, [sp, #40] ... ldr x30, [sp, #40]; add sp, sp, #48 */
static const uint32_t fixed[] = {0xd100c3ff, 0xf90017fe, CALL_ARGUMENT,
                                 0xf94017fe, 0x9100c3ff, RETURN};

/* stp x29, x30, [sp, #-32]!; mov x29, #0 ... ldp x29, x30, [sp], #32 */
static const uint32_t described[] = {0xa9be7bfd, 0xd280001d, CALL_ARGUMENT, 0xa8c27bfd, RETURN};

static const char unwind_data[] =
    /* The common entry: "zR", addresses relative to themselves; the frame ends at sp. */
    "\x14\0\0\0\0\0\0\0\x01zR\0\x04\x78\x1e\x01\x1b\x0c\x1f\0\0\0\0\0"
    /* The function's: its start (filled in later), its length, and no more data. */
    "\x1c\0\0\0\x1c\0\0\0????\x20\0\0\0\0"
    /* At 4: 32 bytes, with x29 and x30 saved. At 28: none, and both are back. */
    "\x41\x0e\x20\x9d\x04\x9e\x03\x46\xde\xdd\x0e\0\0\0\0"
    "\0\0\0";

const struct templates templates = {
    .functions = {[PROF_JIT_FRAME_POINTER] = {framed, sizeof framed},
                  [PROF_JIT_FIXED_FRAME] = {fixed, sizeof fixed},
                  [PROF_JIT_UNWIND_DATA] = {described, sizeof described}},
    .unwind_data = {unwind_data, sizeof unwind_data},
};
