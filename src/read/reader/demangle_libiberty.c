/* Demangling with libiberty, which knows C++ and both of Rust's schemes. */
#include "reader/demangle.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it differently from libc */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

typedef int demangler(const char *symbol, int options, demangle_callbackref append, void *argument);

struct name_buffer {
    char *end;
    size_t room;
    jmp_buf when_full;
};

static void append(const char *piece, size_t size, void *argument)
{
    struct name_buffer *buffer = argument;
    /* A short symbol can stand for an exponentially long name, so it must be left midway. */
    if (size >= buffer->room) {
        longjmp(buffer->when_full, 1);
    }
    memcpy(buffer->end, piece, size);
    buffer->end += size;
    buffer->room -= size;
    *buffer->end = '\0';
}

static bool try_demangler(demangler *run, const char *symbol, char *name, size_t size)
{
    struct name_buffer buffer = {.end = name, .room = size};
    if (setjmp(buffer.when_full)) {
        return false;
    }
    return run(symbol, DMGL_PARAMS | DMGL_ANSI, append, &buffer) && buffer.room < size;
}

bool demangle(const char *symbol, char *name, size_t size)
{
    /* Rust's older symbols are valid C++ too, so Rust goes first. */
    return symbol[0] == '_' && (try_demangler(rust_demangle_callback, symbol, name, size) ||
                                try_demangler(cplus_demangle_v3_callback, symbol, name, size));
}
