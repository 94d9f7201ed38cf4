#include "process/mutex_wait.h"

#include "base/safe_read.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOCKED_WITH_WAITERS = 2,
    LOCK_PI_WITH_CLOCK = 13, /* FUTEX_LOCK_PI2, which older headers lack */
    KIND_BITS = 10,
    FRAMES_WITHIN_LIBC = 4,
};

static bool is_like_a_lock_wait(const struct kernel_entry *entry)
{
    int operation = (int)entry->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)entry->arguments[2];
    if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) {
        return expected == LOCKED_WITH_WAITERS || expected & FUTEX_WAITERS; /* plain, or robust */
    }
    return operation == FUTEX_LOCK_PI || operation == LOCK_PI_WITH_CLOCK;
}

static bool is_within_mutex_call(const struct log_stack *stack)
{
    for (uint32_t i = 0; i < stack->depth && i < FRAMES_WITHIN_LIBC; i++) {
        const char *name = stack->frames[i].function->name;
        if (name && strstr(name, "pthread_mutex_")) {
            return true;
        }
    }
    return false;
}

static bool is_held_by_a_living_thread(const pthread_mutex_t *mutex)
{
    return mutex->__data.__lock && mutex->__data.__nusers && mutex->__data.__owner > 0 &&
           syscall(SYS_tgkill, getpid(), mutex->__data.__owner, 0) == 0;
}

/* Other locks sleep in the same way, and a stripped C library does not name every path that takes a
 * mutex. So either the stack or the memory must show that this is one. */
uintptr_t mutex_waited_for(const struct kernel_entry *entry, const struct log_stack *stack)
{
    uintptr_t address = entry->arguments[0];
    pthread_mutex_t mutex;
    if (entry->call != SYS_futex || !is_like_a_lock_wait(entry) ||
        !safe_read(&mutex, address, sizeof mutex) || (unsigned)mutex.__data.__kind >> KIND_BITS) {
        return 0;
    }
    return is_within_mutex_call(stack) || is_held_by_a_living_thread(&mutex) ? address : 0;
}

uint32_t mutex_holder(uintptr_t address)
{
    pthread_mutex_t mutex;
    if (!safe_read(&mutex, address, sizeof mutex)) {
        return 0;
    }
    /* A robust mutex has larger numbers here for its odd states. */
    uint32_t holder = (uint32_t)mutex.__data.__owner;
    return holder <= FUTEX_TID_MASK ? holder : 0;
}
