/* Generates, runs and discards code that has no unwind data and garbage for a frame pointer.
 * Exposes: stack walks that crash or loop on a frame they know nothing about. */
#include "host.h"
#include <sys/mman.h>

/* Returns 1 + 2 + ... + count + callback(). */
typedef uint64_t generated(uintptr_t garbage, uint64_t count, uint64_t (*callback)(void));

extern const unsigned char generated_code[];
extern const size_t generated_code_size;

KEEP uint64_t hot_jit_code(void)
{
    SPIN(200000);
    return 7;
}

int main(int argc, char **argv)
{
    double deadline = now() + duration(argc, argv);
    const uint64_t count = 200000;
    size_t page = sysconf(_SC_PAGESIZE);
    uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)hot_jit_code + 1};
    long compiled = 0;
    for (; now() < deadline; compiled++) {
        char *text = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(text != MAP_FAILED);
        CHECK(mprotect(text, page, PROT_READ | PROT_WRITE) == 0);
        memcpy(text, generated_code, generated_code_size);
        __builtin___clear_cache(text, text + generated_code_size);
        CHECK(mprotect(text, page, PROT_READ | PROT_EXEC) == 0);

        uintptr_t unreadable = (uintptr_t)text + page;
        uintptr_t garbage[] = {
            0,
            8,
            0xdeadbeefdeadbee0,
            UINTPTR_MAX,
            unreadable,
            unreadable - 8,
            (uintptr_t)cycle,
            (uintptr_t)cycle + 3,
            (uintptr_t)cycle + 0x3f00,
        };
        for (int i = 0; i < COUNT(garbage); i++) {
            CHECK(((generated *)text)(garbage[i], count, hot_jit_code) ==
                  count * (count + 1) / 2 + 7);
        }
        CHECK(munmap(text, 2 * page) == 0);
    }
    printf("ok %ld functions generated\n", compiled);
    return 0;
}
