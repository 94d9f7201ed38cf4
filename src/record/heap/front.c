#include "heap/front.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

enum { UNATTACHED_INTERVAL = 1 << 16 };

_Thread_local struct heap_countdown countdown;
heap_mark marks[HEAP_MARK_COUNT];

static _Atomic(const struct heap_hooks *) hooks; /* NULL until a recorder has attached itself */

any_function *next_definition(const char *name)
{
    int saved_errno = errno;
    void *address = dlsym(RTLD_NEXT, name);
    if (!address) {
        dlerror(); /* or the host would find our failure there */
    }
    errno = saved_errno;
    any_function *function;
    memcpy(&function, &address, sizeof address);
    return function;
}

bool is_own_code(const void *address)
{
    Dl_info own;
    Dl_info other;
    return dladdr(marks, &own) && dladdr(address, &other) && own.dli_fbase == other.dli_fbase;
}

bool is_overridden(const char *name)
{
    void *first = dlsym(RTLD_DEFAULT, name);
    Dl_info place;
    void *symbol = NULL;
    /* A program that only takes the function's address has a stub of that name. */
    bool is_stub = dladdr1(first, &place, &symbol, RTLD_DL_SYMENT) && symbol &&
                   ((const ElfW(Sym) *)symbol)->st_shndx == SHN_UNDEF;
    return !is_stub && !is_own_code(first);
}

void report_allocation(const void *block, size_t size, const void *return_address)
{
    const struct heap_hooks *attached = hooks;
    if (attached) {
        attached->sample(&countdown, block, size, return_address);
    } else {
        countdown.bytes_left = UNATTACHED_INTERVAL;
    }
}

uint32_t report_free_begins(const void *block)
{
    return hooks->begin_free(block);
}

void report_free_ends(uint32_t entry, const void *block, bool is_freed)
{
    if (entry) {
        hooks->end_free(entry, block, is_freed);
    }
}

void report_free(const void *block)
{
    report_free_ends(report_free_begins(block), block, true);
}

static struct heap_countdown *callers_countdown(void)
{
    return &countdown;
}

const struct heap_front *prof_heap_attach_1(const struct heap_hooks *given)
{
    static struct heap_front front = {marks, callers_countdown, false};
    /* Every block that we saw allocated and could not see freed would look like a leak. */
    front.is_hidden = is_overridden("free");
    hooks = front.is_hidden ? NULL : given;
    countdown.bytes_left = 0;
    return &front;
}
