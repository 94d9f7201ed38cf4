/* The signals that can take samples or request a switch of segments, as people name them. */
#ifndef PROF_BASE_SIGNAL_NAMES_H
#define PROF_BASE_SIGNAL_NAMES_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define SAMPLING_SIGNAL_CHOICES "URG, PROF, VTALRM, USR1, USR2, WINCH, PWR or STKFLT"
#define REQUEST_SIGNAL_CHOICES "USR1, USR2, HUP, WINCH, PWR, PROF or RTMIN+N"

/* A signal's bit in the kernel's form of a set. */
static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

static inline uint64_t signals_of_set(const sigset_t *set)
{
    return set ? set->__val[0] : 0;
}

static inline uint64_t signals_of_number(long number)
{
    return number > 0 && number < NSIG ? signal_bit((int)number) : 0;
}

bool is_request_signal(int number);

/* "USR2", "sigusr2", "12", "RTMIN+3". Each returns NULL, or a phrase that says what is wrong. */
const char *parse_sampling_signal(const char *text, uint64_t *number);
const char *parse_request_signal(const char *text, uint64_t *number);

#endif
