#include "base/safe_read.h"

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

/* The reads are volatile, so that this never becomes a memcpy that a sanitizer watches. */
__attribute__((no_sanitize("address", "thread"))) void unchecked_copy(void *out, uintptr_t address,
                                                                      size_t size)
{
    uint8_t *bytes = out;
    size_t done = 0;
    for (; size - done >= sizeof(unaligned_word); done += sizeof(unaligned_word)) {
        *(unaligned_word *)(bytes + done) = *(const volatile unaligned_word *)(address + done);
    }
    for (; done < size; done++) {
        bytes[done] = *(const volatile uint8_t *)(address + done);
    }
}
