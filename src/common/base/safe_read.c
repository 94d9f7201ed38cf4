#include "base/safe_read.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Relaxed throughout: it only saves asking again. */
static atomic_bool is_refused;

static _Thread_local struct memory_reader *fallback;

/* The kernel compares the page's first word with 0, and either way wakes and moves no waiter. */
static bool is_page_readable(uintptr_t address)
{
    uintptr_t page = address & ~(uintptr_t)(SMALLEST_PAGE - 1);
    return syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, page, 0) == 0 ||
           errno == EAGAIN;
}

static size_t size_in_page(uintptr_t address, size_t size)
{
    return size < rest_of_page(address) ? size : rest_of_page(address);
}

size_t readable_size(uintptr_t address, size_t size)
{
    size_t done = 0;
    while (done < size && is_page_readable(address + done)) {
        done += size_in_page(address + done, size - done);
    }
    return done;
}

bool is_vm_read_refused(void)
{
    return atomic_load_explicit(&is_refused, memory_order_relaxed);
}

bool vm_read_some(void *out, uintptr_t address, size_t size, size_t *copied)
{
    if (is_vm_read_refused()) {
        return false;
    }
    struct iovec local = {out, size};
    struct iovec remote = {(void *)address, size};
    /* By thread id, since the pid stops working once the main thread has ended. */
    long result = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1, &remote, 1, 0);
    if (result < 0 && errno != EFAULT && errno != ENOMEM) {
        atomic_store_explicit(&is_refused, true, memory_order_relaxed);
        return false;
    }
    *copied = result < 0 ? 0 : (size_t)result;
    return true;
}

void safe_read_fall_back_on(struct memory_reader *reader)
{
    fallback = reader;
}

static bool read_in_page(void *out, uintptr_t address, size_t size)
{
    if (fallback) {
        return fallback->read_in_page(fallback, out, address, size);
    }
    if (!is_page_readable(address)) {
        return false;
    }
    unchecked_copy(out, address, size);
    return true;
}

size_t safe_read_some(void *out, uintptr_t address, size_t size)
{
    size_t done = 0;
    if (vm_read_some(out, address, size, &done)) {
        return done;
    }
    while (done < size) {
        size_t piece = size_in_page(address + done, size - done);
        if (!read_in_page((uint8_t *)out + done, address + done, piece)) {
            break;
        }
        done += piece;
    }
    return done;
}

/* Page by page, so that it touches none after the one where the text ends. */
void safe_read_text(char *out, uintptr_t address, size_t capacity)
{
    size_t done = 0;
    size_t piece;
    do {
        piece = size_in_page(address + done, capacity - 1 - done);
        piece = safe_read_some(out + done, address + done, piece);
        done += piece;
        out[done] = '\0';
    } while (piece > 0 && __builtin_strlen(out) == done);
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
