/* The instruction that makes a system call, for each CPU type. */
#ifndef PROF_PRELOAD_SYSTEM_CALL_H
#define PROF_PRELOAD_SYSTEM_CALL_H

typedef long system_call(long number, long a, long b, long c, long d, long e, long f);

/* Returns the kernel's result, which is a negative errno on failure. */
system_call enter_kernel;

#endif
