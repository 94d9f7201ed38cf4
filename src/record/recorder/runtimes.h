/* Where runtimes meet the recorder: the public calls of JITs, and notes about scripts. */
#ifndef PROF_RECORDER_RUNTIMES_H
#define PROF_RECORDER_RUNTIMES_H

#include <prof/prof.h>

int runtimes_jit_add(const struct prof_jit_code *code);
int runtimes_jit_remove(const void *start);

/* Tells the running recordings if shadow stack calls were unbalanced. Needs the recorder's lock. */
void runtimes_note_imbalance(void);

#endif
