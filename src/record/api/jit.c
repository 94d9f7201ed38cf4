#include "api/jit.h"

#include "api/host_call.h"
#include "api/options.h"
#include "base/failure.h"
#include "runtimes/jit_ranges.h"

#include <errno.h>

int jit_code_add(const struct prof_jit_code *code)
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

int jit_code_remove(const void *start)
{
    struct host_call call;
    host_call_begin(&call);
    int result = jit_ranges_remove((uintptr_t)start);
    host_call_end(&call);
    return result;
}
