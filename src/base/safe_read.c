#include "base/safe_read.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
    KERNEL_SIGSET_SIZE = 8,
};

/* Relaxed throughout: it only saves asking again. */
static atomic_bool is_vm_read_refused;

/* The kernel reads the signal set before it rejects the invalid request. */
static bool is_page_readable(uintptr_t address)
{
    uintptr_t page = address & ~(uintptr_t)(SMALLEST_PAGE - 1);
    return page && syscall(SYS_rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) < 0 &&
           errno == EINVAL;
}

/* Unlike process_vm_readv, this faults if another thread unmaps a page between check and copy. */
static size_t check_and_copy(uint8_t *out, uintptr_t address, size_t size)
{
    size_t done = 0;
    while (done < size && is_page_readable(address + done)) {
        size_t in_page = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
        size_t piece = size - done < in_page ? size - done : in_page;
        unchecked_copy(out + done, address + done, piece);
        done += piece;
    }
    return done;
}

size_t safe_read_some(void *out, uintptr_t address, size_t size)
{
    if (!atomic_load_explicit(&is_vm_read_refused, memory_order_relaxed)) {
        struct iovec local = {out, size};
        struct iovec remote = {(void *)address, size};
        /* By thread id, since the pid stops working once the main thread has ended. */
        long copied = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1, &remote, 1, 0);
        if (copied >= 0) {
            return (size_t)copied;
        }
        if (errno == EFAULT || errno == ENOMEM) {
            return 0;
        }
        atomic_store_explicit(&is_vm_read_refused, true, memory_order_relaxed);
    }
    return check_and_copy(out, address, size);
}

void safe_read_text(char *out, uintptr_t address, size_t capacity)
{
    out[safe_read_some(out, address, capacity - 1)] = '\0';
}

uintptr_t lowest_readable(uintptr_t low, uintptr_t high)
{
    for (uintptr_t end = high; end > low; end = (end - 1) & ~(uintptr_t)(SMALLEST_PAGE - 1)) {
        uint8_t byte;
        if (!safe_read(&byte, end - 1, 1)) {
            return end;
        }
    }
    return low;
}
