/* Runs commands as an unprivileged user. */
#ifndef TESTS_SUPPORT_PRIVILEGE_H
#define TESTS_SUPPORT_PRIVILEGE_H

/* Copies bin/prof and the libraries into the current directory, and opens that to everyone. Such a
 * user may not be able to reach the build directory. */
void copy_programs_here(void);

/* What to put in front of a command. It is empty if the tests do not run as root. */
const char *without_privilege(void);

#endif
