#include "stacks/unbegun_frames.h"

#include <string.h>

/* Go's signal handler makes up calls of these. */
static bool is_called_by_go_handler(const struct log_function *function)
{
    const char *name = function->name ? function->name : "";
    return strcmp(name, "runtime.asyncPreempt") == 0 ||
           strcmp(name, "runtime.asyncPreempt.abi0") == 0 ||
           strcmp(name, "runtime.sigpanic0") == 0 || strcmp(name, "runtime.sigpanic0.abi0") == 0;
}

/* In a module, only a signal's trampoline and the code that it interrupted are entered by no call.
 */
static bool is_trampoline(struct log_frame frame, raw_frame raw)
{
    return frame.function->module && !raw_frame_is_return(raw);
}

uint32_t count_unbegun_frames(struct log_stack stack, const raw_frame *raw)
{
    uint32_t count = 0;
    while (count + 1 < stack.depth && stack.frames[count].position == 0 &&
           stack.frames[count].function->module) {
        if (count + 2 < stack.depth && is_trampoline(stack.frames[count + 1], raw[count + 1])) {
            count += 2;
        } else if (is_called_by_go_handler(stack.frames[count].function)) {
            count++;
        } else {
            break;
        }
    }
    return count;
}
