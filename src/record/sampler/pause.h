/* The user's pauses. Nothing else in the library changes them. Safe in a signal handler. */
#ifndef PROF_SAMPLER_PAUSE_H
#define PROF_SAMPLER_PAUSE_H

#include <stdatomic.h>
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

/* Pauses in elapsed time, as words that another thread can read at once. pause.c explains them, and
 * alone changes them. They are here because every span reads them. */
enum { PAUSE_TIME_BITS = 40 };
extern __attribute__((visibility("hidden"))) _Atomic uint64_t process_wall_state;
extern _Thread_local _Atomic uint64_t thread_wall_state;

static inline uint64_t process_pause_state(void)
{
    return atomic_load_explicit(&process_wall_state, memory_order_relaxed); /* it stands alone */
}

static inline uint64_t own_pause_state(void)
{
    return atomic_load_explicit(&thread_wall_state, memory_order_relaxed); /* likewise */
}

/* The address of the calling thread's. */
const volatile void *thread_pause_state(void);

static inline bool is_paused_state(uint64_t state)
{
    return state >> PAUSE_TIME_BITS != 0;
}

/* A reading of a clock that runs only during those pauses. */
static inline uint64_t paused_us_until(uint64_t state, uint64_t now_ns)
{
    return is_paused_state(state) ? (now_ns / 1000 - state) % (UINT64_C(1) << PAUSE_TIME_BITS)
                                  : state;
}

/* For two readings of either clock. */
int64_t pause_readings_apart_us(uint64_t earlier, uint64_t later);

#endif
