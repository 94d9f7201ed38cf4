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

/* Pauses in elapsed time, as a word that another thread can read at once. The second call gives the
 * address of the calling thread's. */
uint64_t process_pause_state(void);
const volatile void *thread_pause_state(void);
bool is_paused_state(uint64_t state);

/* A reading of a clock that runs only during those pauses. */
uint64_t paused_us_until(uint64_t state, uint64_t now_ns);

/* For two readings of either clock. */
int64_t pause_readings_apart_us(uint64_t earlier, uint64_t later);

#endif
