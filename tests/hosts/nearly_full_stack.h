/* Runs a function with all but 6 KiB of the thread's stack in use. */
#ifndef NEARLY_FULL_STACK_H
#define NEARLY_FULL_STACK_H

#include "host.h"
#include <alloca.h>

enum { SPARE = 6 << 10 };

KEEP static uintptr_t stack_floor(void)
{
    pthread_attr_t attr;
    void *lowest;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
    CHECK(pthread_attr_getstack(&attr, &lowest, &size) == 0);
    pthread_attr_destroy(&attr);
    return (uintptr_t)lowest;
}

KEEP static void run_on_nearly_full_stack(void (*run)(void))
{
    size_t room = (uintptr_t)__builtin_frame_address(0) - stack_floor();
    if (room <= SPARE) {
        fail("a new thread has only %zu bytes of stack", room);
    }
    size_t size = room - SPARE;
    volatile unsigned char *ballast = alloca(size);
    for (size_t i = 0; i < size; i++) {
        ballast[i] = (unsigned char)i;
    }
    run();
    for (size_t i = 0; i < size; i++) {
        CHECK(ballast[i] == (unsigned char)i);
    }
}

#endif
