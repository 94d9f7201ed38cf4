/* Wall-clock sampling: which threads are watched, and when each is looked at. No thread is ever
 * signalled for it. Everything here needs the recorder's lock. */
#ifndef PROF_RECORDER_WALL_H
#define PROF_RECORDER_WALL_H

#include "recorder/recording.h"

/* For the collector: looks at the threads that are due, letting go of the lock for each. */
void wall_look(void);
uint64_t wall_next_look_ns(void);

/* Reports every thread's waits up to this moment, so that none lies across it. Overlapping
 * recordings can then hold the very same events. */
void wall_cut(uint64_t now_ns);
void wall_cut_thread(struct thread *thread);

/* No wait that is yet to be reported begins before this. It is `latest_ns` at most. */
uint64_t wall_reported_until_ns(uint64_t latest_ns);

/* Cuts for a recording that is about to begin, and has every thread's state reported soon after. */
void wall_begin(uint64_t now_ns);

/* Begins to watch the thread, if a wall-clock recording covers it. */
void wall_watch(struct thread *thread);
void wall_thread_ends(struct thread *thread);

/* `event` is a sample, or a loss. */
void wall_note_cpu(struct thread *thread, const struct log_event *event);

/* Must be called between hiding modules and freeing them. */
void wall_forget_hidden_modules(void);

/* Once no thread is left. */
void wall_release(void);
void wall_reset_after_fork(void);

#endif
