#include "recording/state.h"

struct recorder recorder = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

void recorder_lock(void)
{
    pthread_mutex_lock(&recorder.lock);
}

void recorder_unlock(void)
{
    pthread_mutex_unlock(&recorder.lock);
}

bool recorder_is_locked(void)
{
    return pthread_mutex_trylock(&recorder.lock) != 0 || pthread_mutex_unlock(&recorder.lock) != 0;
}

void recorder_await_change(void)
{
    pthread_cond_wait(&recorder.changed, &recorder.lock);
}

void recorder_announce_change(void)
{
    pthread_cond_broadcast(&recorder.changed);
}

void recorder_reset_after_fork(void)
{
    recorder =
        (struct recorder){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}
