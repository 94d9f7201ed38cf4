/* Its own malloc and free come before any library's. It leaves memalign to the C library. */
#include <malloc.h>
#include <string.h>

enum { SIZE = 48 << 20 };

void *__libc_malloc(size_t size);
void __libc_free(void *block);

void *malloc(size_t size)
{
    return __libc_malloc(size);
}

void free(void *block)
{
    __libc_free(block);
}

int main(void)
{
    free(memalign(64, SIZE));
    return !memset(malloc(SIZE), 1, SIZE);
}
