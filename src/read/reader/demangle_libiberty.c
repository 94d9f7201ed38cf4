/*
 * Demangling with libiberty, which knows C++ and both of Rust's schemes.
 *
 * Its Rust names differ from those of Rust's own backtraces in a few ways, which are mended here.
 * It hands over a name in pieces, and those that it copies from the symbol point into the symbol.
 * So it gets a copy in which what it would stumble on is masked, and such pieces are then taken
 * from the same place in the original.
 */
#include "format/format.h"
#include "reader/demangle.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it differently from libc */
#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HEXADECIMAL "0123456789abcdef"
#define BASE62 HEXADECIMAL "ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MASK = 'H', FIRST_BEYOND_ASCII = 0x80, LONGEST_COUNT_OF_LIFETIMES = 3 };

struct name_buffer {
    char *start;
    char *end;
    size_t room;
    const char *symbol;
    char masked[FORMAT_MAX_STRING + 1];
    jmp_buf when_full;
};

/* A short symbol can stand for an enormous name, so the only way to stop in time is to jump. */
static void append(const char *piece, size_t size, void *argument)
{
    struct name_buffer *buffer = argument;
    if (size >= buffer->room) {
        longjmp(buffer->when_full, 1);
    }
    buffer->end = mempcpy(buffer->end, piece, size);
    buffer->room -= size;
    *buffer->end = '\0';
}

static bool ends_with(const struct name_buffer *buffer, const char *text)
{
    size_t size = strlen(text);
    return (size_t)(buffer->end - buffer->start) >= size && strcmp(buffer->end - size, text) == 0;
}

static void go_back_to(struct name_buffer *buffer, char *place)
{
    buffer->room += (size_t)(buffer->end - place);
    buffer->end = place;
}

/* The visible character whose hexadecimal code is at `digits` and ends with `closer`, or 0. */
static uint32_t character_at(const char *digits, char closer)
{
    size_t size = strspn(digits, HEXADECIMAL);
    uint64_t code = size && digits[size] == closer ? strtoul(digits, NULL, 16) : 0;
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
    bool is_unicode = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return is_unicode && !is_control ? (uint32_t)code : 0;
}

static void append_utf8(struct name_buffer *buffer, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    char bytes[sizeof leads];
    for (size_t i = more; i > 0; i--, code >>= 6) {
        bytes[i] = (char)(0x80 | (code & 0x3f));
    }
    bytes[0] = (char)(leads[more] | code);
    append(bytes, more + 1, buffer);
}

/* The older scheme spells ö as $uf6$, where libiberty gives up on the rest of the word. In the
 * newer, G counts lifetimes, and libiberty would go through any number of them without a call. */
static void mask(char *symbol)
{
    char *closer;
    for (char *at = symbol; (at = strchr(at, '$')) && (closer = strchr(at + 1, '$'));
         at = closer + 1) {
        if (at[1] == 'u' && character_at(at + 2, '$') >= FIRST_BEYOND_ASCII) {
            *at = *closer = MASK;
        }
    }
    for (char *at = symbol; symbol[1] == 'R' && (at = strchr(at + 1, 'G'));) {
        if ((at[-1] == 'F' || at[-1] == 'D') &&
            strspn(at + 1, BASE62) > LONGEST_COUNT_OF_LIFETIMES) {
            *at = MASK;
        }
    }
}

static bool is_masked_character(const struct name_buffer *buffer, size_t at)
{
    return buffer->masked[at] == MASK && strncmp(buffer->symbol + at, "$u", 2) == 0;
}

static void append_original(struct name_buffer *buffer, size_t at, size_t size)
{
    size_t end = at + size;
    /* A word that would begin with $ has an underscore between that and its length. */
    at += at > 0 && isdigit((uint8_t)buffer->symbol[at - 1]) && buffer->symbol[at] == '_' &&
          is_masked_character(buffer, at + 1);
    for (; at < end; at++) {
        const char *text = buffer->symbol + at;
        if (is_masked_character(buffer, at)) {
            append_utf8(buffer, character_at(text + 2, '$'));
            at += strcspn(text + 1, "$") + 1;
        } else {
            append(text, 1, buffer);
        }
    }
}

/* A constant of type char has just ended. Rust escapes other ones than libiberty does. */
static void mend_character(struct name_buffer *buffer)
{
    char *escape = memrchr(buffer->start, '\\', (size_t)(buffer->end - buffer->start));
    uint32_t code = ends_with(buffer, "}'") && escape && strncmp(escape, "\\u{", 3) == 0
                        ? character_at(escape + 3, '}')
                        : 0;
    if (code) {
        go_back_to(buffer, escape);
        append_utf8(buffer, code);
        append("'", 1, buffer);
    } else if (ends_with(buffer, "'''") || ends_with(buffer, "'\\'")) {
        const char escaped[] = {'\\', buffer->end[-2], '\''};
        go_back_to(buffer, buffer->end - 2);
        append(escaped, sizeof escaped, buffer);
    }
}

static void append_rust(const char *piece, size_t size, void *argument)
{
    struct name_buffer *buffer = argument;
    size_t at = (uintptr_t)piece - (uintptr_t)buffer->masked;
    if (at < sizeof buffer->masked) {
        /* It takes the digits of a number beyond 64 bits from one place too far. */
        bool is_shifted = at > 0 && size > 0 && piece[size - 1] == '_' && ends_with(buffer, "0x");
        append_original(buffer, at - is_shifted, size);
        return;
    }
    append(piece, size, buffer);
    if (size == 1 && *piece == '\'') {
        mend_character(buffer);
    }
}

static bool run_demanglers(struct name_buffer *buffer)
{
    /* Rust's older symbols are valid C++ too, so Rust goes first. */
    if (rust_demangle_callback(buffer->masked, DMGL_PARAMS | DMGL_ANSI, append_rust, buffer)) {
        return true;
    }
    go_back_to(buffer, buffer->start);
    return cplus_demangle_v3_callback(buffer->symbol, DMGL_PARAMS | DMGL_ANSI, append, buffer);
}

bool demangle(const char *symbol, char *name, size_t size)
{
    struct name_buffer buffer = {.start = name, .end = name, .room = size, .symbol = symbol};
    if (symbol[0] != '_' || strlen(symbol) >= sizeof buffer.masked) {
        return false;
    }
    stpcpy(buffer.masked, symbol);
    mask(buffer.masked);
    if (setjmp(buffer.when_full)) {
        return false;
    }
    return run_demanglers(&buffer) && buffer.end > name;
}
