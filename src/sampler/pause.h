/* The user's pauses. Nothing else in the library changes them. Safe in a signal handler. */
#ifndef PROF_SAMPLER_PAUSE_H
#define PROF_SAMPLER_PAUSE_H

#include <stdbool.h>
#include <stdint.h>

void pause_process(void);
void resume_process(void);
bool is_process_paused(void);

void pause_thread(void);
void resume_thread(void);
bool is_thread_paused(void);

/* A reading of the process's CPU clock that stands still during pauses. */
uint64_t unpaused_cpu_reading(void);
int64_t unpaused_cpu_us_between(uint64_t earlier, uint64_t later);

#endif
