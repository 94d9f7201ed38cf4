/* What every test includes: cmocka, and the headers that it needs before it. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Every skip has a reason, which the summary shows and .ci/expected-skips must allow. */
#undef skip
__attribute__((format(printf, 1, 2), noreturn)) void skip_because(const char *format, ...);

/* Ends the process as skipped: the whole test program from main, or a child of support/child.h. */
__attribute__((format(printf, 1, 2), noreturn)) void exit_skipped(const char *format, ...);

enum { EXIT_SKIPPED = 77 };

/* Like assert_true, and the static analyser knows that it does not return on failure. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("%s", #condition);                                                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr((text), (part))) {                                                             \
            fail_msg("\"%s\" is not in:\n%s", (part), (text));                                     \
        }                                                                                          \
    } while (0)

#define assert_lacks(text, part)                                                                   \
    do {                                                                                           \
        if (strstr((text), (part))) {                                                              \
            fail_msg("\"%s\" is in:\n%s", (part), (text));                                         \
        }                                                                                          \
    } while (0)

#define assert_between(value, low, high)                                                           \
    do {                                                                                           \
        double actual_ = (double)(value);                                                          \
        if (!(actual_ >= (double)(low) && actual_ <= (double)(high))) {                            \
            fail_msg("%s is %g, not in [%g, %g]", #value, actual_, (double)(low), (double)(high)); \
        }                                                                                          \
    } while (0)

#endif
