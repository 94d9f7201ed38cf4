/* Writes a reader's events as a log again. */
#ifndef PROF_CLI_REWRITER_H
#define PROF_CLI_REWRITER_H

#include <prof/reader.h>

#include <stdio.h>

struct rewriter;

/* NULL, with errno set, on failure. */
struct rewriter *rewriter_new(FILE *out);

/* The event must have no inlined frames, and all of its own. Returns false if memory runs out. */
bool rewriter_add(struct rewriter *rewriter, const struct prof_event *event);

/* Writes out what is left, and frees the rewriter. */
void rewriter_finish(struct rewriter *rewriter);

#endif
