#include "recorder/runtimes.h"

#include "base/failure.h"
#include "recorder/options.h"
#include "recorder/recording.h"
#include "recorder/state.h"
#include "runtimes/jit_ranges.h"
#include "sampler/script_stack.h"

#include <errno.h>

int runtimes_jit_add(const struct prof_jit_code *code)
{
    if (!code) {
        return failure(EINVAL, "prof_jit_add needs a description of the code; it was NULL");
    }
    struct host_call call;
    host_call_begin(&call);
    struct prof_jit_code whole;
    int result =
        copy_sized_struct(&whole, sizeof whole, code, FIRST_JIT_CODE_SIZE, "PROF_JIT_CODE_INIT");
    result = result ? result : jit_ranges_add(&whole);
    host_call_end(&call);
    return result;
}

int runtimes_jit_remove(const void *start)
{
    struct host_call call;
    host_call_begin(&call);
    int result = jit_ranges_remove((uintptr_t)start);
    host_call_end(&call);
    return result;
}

void runtimes_note_imbalance(void)
{
    if (!script_take_imbalance()) {
        return;
    }
    for (struct recording *each = recordings_first(); each; each = each->next) {
        recording_note(each, SHORTCOMING_UNBALANCED_SCRIPT, 0,
                       "the runtime's shadow stack calls were unbalanced, so some samples may lack "
                       "script frames; match each pop with a push, and each yield with a resume");
    }
}
