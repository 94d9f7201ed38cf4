/* Functions as all text views show them. Each call prints inert text. */
#ifndef PROF_COMMAND_NAMES_H
#define PROF_COMMAND_NAMES_H

#include <prof/reader.h>

#include <stdio.h>

/* To be called between reading and printing, so that no two of the reader's names shorten alike. */
void names_tell_apart(const prof_reader *reader);

/* Long C++ and Rust names are cut down. The result lasts until the next call of either. */
const char *name_as_shown(const char *name);

/* It is shortened unless `is_full`, and followed by a sign of any other names that its code has. */
void print_function_name(FILE *out, const struct prof_function *function, bool is_full);

/* The name, and then its module or the file of its script. */
void print_function(FILE *out, const struct prof_function *function, bool is_full);

/* "  file.c:12", without the directory, and without the line if that is 0. */
void print_file_and_line(FILE *out, const char *file, uint32_t line);

#endif
