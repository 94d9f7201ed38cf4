/* Student's t distribution. */
#ifndef PROF_EXPORT_STUDENT_H
#define PROF_EXPORT_STUDENT_H

#include <stddef.h>

/* The value that |t| exceeds with this chance, at one or more degrees of freedom. */
double student_critical_value(size_t freedom, double chance);

#endif
