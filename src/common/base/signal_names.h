/* The signals that can request a switch of segments, as people name them. */
#ifndef PROF_BASE_SIGNAL_NAMES_H
#define PROF_BASE_SIGNAL_NAMES_H

#include <stdbool.h>
#include <stdint.h>

#define REQUEST_SIGNAL_CHOICES "USR1, USR2, HUP, WINCH, PWR, PROF or RTMIN+N"

bool is_request_signal(int number);

/* "USR2", "sigusr2", "12", "RTMIN+3". Returns NULL, or a phrase that says what is wrong. */
const char *parse_request_signal(const char *text, uint64_t *number);

#endif
