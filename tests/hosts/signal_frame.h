/* Measures a signal's frame. It grows with the CPU's registers, and gVisor saves them all. */
#ifndef SIGNAL_FRAME_H
#define SIGNAL_FRAME_H

#include <signal.h>
#include <stdint.h>

static volatile uintptr_t below_signal_frame;

static void note_signal_frame(int number)
{
    (void)number;
    below_signal_frame = (uintptr_t)__builtin_frame_address(0);
}

static size_t signal_frame_size(void)
{
    struct sigaction before;
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = note_signal_frame}, &before);
    raise(SIGUSR2);
    sigaction(SIGUSR2, &before, NULL);
    return (uintptr_t)__builtin_frame_address(0) - below_signal_frame;
}

#endif
