/* A host may confine itself with a seccomp filter that was written without the library in mind. The
 * next sample would then kill it, or worse, kill only its main thread and leave ours. So the filter
 * is tried on the library's system calls before it is installed, and if it is unkind to any, the
 * library withdraws from the process and its children for good. */
#ifndef PROF_PRELOAD_CONFINEMENT_H
#define PROF_PRELOAD_CONFINEMENT_H

/* Call these before the host's system calls of the same names, with their first arguments. */
void before_seccomp(unsigned operation, unsigned flags, const void *argument);
void before_prctl(int option, unsigned long mode, const void *argument);

#endif
