/* The user's browser. */
#ifndef PROF_CLI_BROWSER_H
#define PROF_CLI_BROWSER_H

/* The file: address of an absolute path, in the pool. */
char *browser_address_of(const char *path);

/* Starts the first command in $BROWSER that works, or else the desktop's browser if there is a
 * desktop. Warns if that fails. */
void browser_open(const char *address);

#endif
