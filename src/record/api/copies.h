/* Gives a process one state, however many copies of the library it holds.
 *
 * Each copy has an ELF note that leads to its table of calls, so they find each other even when
 * linked statically with hidden symbols. All send their calls to the same one: the preloaded copy
 * if there is one, or else the first that was loaded. That one is never unloaded. */
#ifndef PROF_API_COPIES_H
#define PROF_API_COPIES_H

#include <prof/prof.h>
#include <stddef.h>

struct calls {
    size_t size;
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CALL(type, name, implementation, parameters, arguments) type(*name) parameters;
#define VOID_CALL(name, implementation, parameters, arguments) void(*name) parameters;
/* NOLINTEND(bugprone-macro-parentheses) */
#include "api/calls.def"
#undef CALL
#undef VOID_CALL
};

extern const struct calls prof_calls_of_this_copy;

#define COPY_NOTE_NAME "libprof"
#define COPY_IS_LINKED 1
#define COPY_IS_PRELOADED 2

#define COPY_NOTE(kind) COPY_NOTE_OF_TYPE(kind)
#define COPY_NOTE_OF_TYPE(type)                                                                    \
    __asm__(".pushsection .note.libprof, \"a\", %note\n"                                           \
            ".balign 4\n"                                                                          \
            ".long 8, 4, " #type "\n"                                                              \
            ".asciz \"" COPY_NOTE_NAME "\"\n"                                                      \
            ".long prof_calls_of_this_copy - .\n"                                                  \
            ".popsection")

/* The table that all copies use. This takes the loader's locks. */
const struct calls *copies_elect(const struct calls *own);
unsigned copies_count(void);

#endif
