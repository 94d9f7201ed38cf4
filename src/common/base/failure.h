/* The sentence behind prof_last_error, one for each thread. */
#ifndef PROF_BASE_FAILURE_H
#define PROF_BASE_FAILURE_H

enum { FAILURE_TEXT_SIZE = 224 };

/* Sets the calling thread's sentence, and returns `-error`. */
__attribute__((format(printf, 2, 3))) int failure(int error, const char *format, ...);

const char *failure_text(void);

/* Like strerror, but never translated, so it takes no lock and allocates nothing. */
const char *errno_text(int error);

#endif
