/* Functions as all text views show them. Each call prints inert text. */
#ifndef PROF_COMMAND_NAMES_H
#define PROF_COMMAND_NAMES_H

#include <prof/reader.h>

#include <stdio.h>

/* A long C++ or Rust name is shortened, unless `is_full`. */
void print_function_name(FILE *out, const struct prof_function *function, bool is_full);

/* The name, and then its module or the file of its script. */
void print_function(FILE *out, const struct prof_function *function, bool is_full);

/* "  file.c:12", without the directory, and without the line if that is 0. */
void print_file_and_line(FILE *out, const char *file, uint32_t line);

#endif
