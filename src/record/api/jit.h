/* The public calls of JITs. <prof/prof.h> has their contracts. */
#ifndef PROF_API_JIT_H
#define PROF_API_JIT_H

#include <prof/prof.h>

int jit_code_add(const struct prof_jit_code *code);
int jit_code_remove(const void *start);

#endif
