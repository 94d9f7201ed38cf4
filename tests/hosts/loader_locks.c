/* Threads hold the loader's locks nearly all the time, and take their own backtraces.
 * Exposes: unwinders that need those locks, and libraries that replace backtrace(). */
#include "host.h"
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

static double deadline;

KEEP int hot_loader_locks(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)unused;
    SPIN(5000);
    return info == NULL || size == 0;
}

KEEP static void check_backtrace(void)
{
    void *frames[16];
    CHECK(backtrace(frames, COUNT(frames)) >= 3);
    int found = 0;
    for (int i = 0; i < 3; i++) {
        found += frames[i] == __builtin_return_address(0);
    }
    CHECK(found == 1);
}

static void check_provider(const char *symbol)
{
    Dl_info info;
    void *address = dlsym(RTLD_DEFAULT, symbol);
    if (address && dladdr(address, &info) && strstr(info.dli_fname, "libunwind")) {
        fail("%s comes from %s", symbol, info.dli_fname);
    }
}

static void *worker(void *index)
{
    intptr_t rounds = 0;
    for (; now() < deadline; rounds++) {
        if (index) {
            CHECK(dl_iterate_phdr(hot_loader_locks, NULL) == 0);
        } else {
            check_backtrace();
            check_provider("backtrace");
            check_provider("_Unwind_RaiseException");
        }
    }
    return (void *)rounds;
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    printf("ok %ld rounds\n", run_threads(3, worker, 0));
    return 0;
}
