/* Finds the source line of a Python instruction. For the collector alone. */
#ifndef PROF_RUNTIMES_PYTHON_LINES_H
#define PROF_RUNTIMES_PYTHON_LINES_H

#include "sampler/python_code.h"

/* `instruction` counts two-byte units. Returns 0 if it has no line. */
uint32_t python_line_of(struct python_code *code, uint32_t instruction);

#endif
