// Allocates in every way. What keep_all asks for stays live, and each form's size is another power
// of two, so that the sum shows which were counted. It prints that sum. All else is freed.
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <malloc.h>
#include <new>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define CHECK(condition) ((condition) ? void() : (printf("FAIL %s\n", #condition), exit(1)))

static const std::align_val_t WIDE{256};
static const size_t SIZE = 4096;
static volatile size_t too_much = SIZE_MAX / 4;
static size_t kept_size;
static void *volatile kept;

static size_t next_size()
{
    size_t size = kept_size + 256;
    kept_size += size;
    return size;
}

static void keep(void *block, size_t alignment = 16)
{
    CHECK(block && reinterpret_cast<uintptr_t>(block) % alignment == 0);
    kept = block;
}

extern "C" __attribute__((noinline)) void keep_all()
{
    keep(malloc(next_size()));
    keep(calloc(2, next_size() / 2));
    keep(realloc(malloc(100), next_size()));
    keep(reallocarray(malloc(100), 2, next_size() / 2));
    keep(aligned_alloc(256, next_size()), 256);
    keep(memalign(256, next_size()), 256);
    keep(valloc(next_size()), 4096);
    void *block = nullptr;
    CHECK(posix_memalign(&block, 256, next_size()) == 0);
    keep(block, 256);
    keep(operator new(next_size()));
    keep(operator new[](next_size()));
    keep(operator new(next_size(), std::nothrow));
    keep(operator new[](next_size(), std::nothrow));
    keep(operator new(next_size(), WIDE), 256);
    keep(operator new[](next_size(), WIDE), 256);
    keep(operator new(next_size(), WIDE, std::nothrow), 256);
    keep(operator new[](next_size(), WIDE, std::nothrow), 256);

    keep(malloc(next_size()));
    CHECK(!(kept = realloc(kept, too_much)));
    CHECK(!(kept = malloc(too_much)) && !(kept = calloc(too_much, 8)));
    CHECK(!operator new(too_much, std::nothrow));
}

// All are allocated first, or the next at an address would cover up a free that was missed.
extern "C" __attribute__((noinline)) void free_all()
{
    void *plain[8];
    void *wide[6];
    for (size_t i = 0; i < 8; i++) {
        plain[i] = i >= 6 ? malloc(SIZE) : i % 2 ? operator new[](SIZE) : operator new(SIZE);
    }
    for (size_t i = 0; i < 6; i++) {
        wide[i] = i % 2 ? operator new[](SIZE, WIDE) : operator new(SIZE, WIDE);
    }
    errno = EDOM;
    operator delete(plain[0]);
    operator delete[](plain[1]);
    operator delete(plain[2], SIZE);
    operator delete[](plain[3], SIZE);
    operator delete(plain[4], std::nothrow);
    operator delete[](plain[5], std::nothrow);
    operator delete(wide[0], WIDE);
    operator delete[](wide[1], WIDE);
    operator delete(wide[2], SIZE, WIDE);
    operator delete[](wide[3], SIZE, WIDE);
    operator delete(wide[4], WIDE, std::nothrow);
    operator delete[](wide[5], WIDE, std::nothrow);
    free(plain[6]);
    CHECK(errno == EDOM);
    kept = plain[7];
}

extern "C" __attribute__((noinline)) void in_child()
{
    kept = malloc(SIZE);
}

static void free_in_child(pid_t child)
{
    if (child == 0) {
        free(kept);
        in_child();
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **)
{
    keep_all();
    free_all();
    free_in_child(fork());
#if __GLIBC_PREREQ(2, 34)
    free_in_child(_Fork());
#endif
    std::thread([] { free(kept); }).join();
    bool has_thrown = false;
    try {
        kept = count > 1 ? nullptr : operator new(too_much);
    } catch (const std::bad_alloc &) {
        has_thrown = true;
    }
    CHECK(has_thrown || count > 1);
    printf("%zu\n", kept_size);
}
