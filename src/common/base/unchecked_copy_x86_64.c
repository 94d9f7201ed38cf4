#include "base/safe_read.h"

void unchecked_copy(void *out, uintptr_t address, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(out), "+S"(address), "+c"(size) : : "memory");
}
