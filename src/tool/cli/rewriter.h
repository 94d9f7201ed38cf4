/* Writes a reader's events as a log again. */
#ifndef PROF_CLI_REWRITER_H
#define PROF_CLI_REWRITER_H

#include <prof/reader.h>

#include <stdio.h>

struct rewriter;

/* It lives in the pool. NULL, with errno set, on failure. */
struct rewriter *rewriter_new(FILE *out);

/* The event must have no inlined frames, and all of its own. */
void rewriter_add(struct rewriter *rewriter, const struct prof_event *event);

/* Writes out what is left. */
void rewriter_finish(struct rewriter *rewriter);

#endif
