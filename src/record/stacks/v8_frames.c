#include "stacks/v8_frames.h"

#include "runtimes/generated_code.h"

#include <string.h>

enum {
    BYTECODE_SLOT = 4 * sizeof(uintptr_t), /* below the frame pointer */
    POINTER_TAG = 1,
    /* The header in front of the bytecode differs between versions. */
    SMALLEST_HEADER = 48,
    LARGEST_HEADER = 64,
};

void v8_identify_interpreted_frame(struct walk *walk, const struct stack_window *window,
                                   const struct generated_code *code)
{
    const struct registers *registers = &walk->registers;
    uintptr_t slot = registers->values[CPU_FP] - BYTECODE_SLOT;
    uintptr_t object;
    /* Its frame is complete when it makes a call. */
    if (!walk->is_at_return_address ||
        strcmp(code->function.name, "Builtin:InterpreterEntryTrampoline") != 0 ||
        !(registers->known >> CPU_FP & 1) || slot < registers->values[CPU_SP] ||
        !stack_window_read(window, slot, &object) || object % sizeof object != POINTER_TAG) {
        return;
    }
    for (uintptr_t header = SMALLEST_HEADER; header <= LARGEST_HEADER; header += 2) {
        uintptr_t start = object - POINTER_TAG + header;
        const struct generated_code *bytecode = generated_code_at(start);
        if (bytecode && bytecode->function.start == start) {
            walk->frames[walk->depth - 1] = raw_frame_make(start, false, 0);
            return;
        }
    }
}
