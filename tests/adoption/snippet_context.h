/* The names that the documentation's C snippets may use without declaring them. */
#ifndef TESTS_ADOPTION_SNIPPET_CONTEXT_H
#define TESTS_ADOPTION_SNIPPET_CONTEXT_H

#include <prof/prof.h>
#include <prof/reader.h>

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

extern int fd;
extern prof_reader *reader;
extern const struct prof_node *root;
extern const void *start;
extern size_t length;

extern struct script_function {
    const prof_script_function *prof;
} * function;
void run(struct script_function *function);

#endif
