#include "reader/symbol_name.h"

#include "base/hash.h"
#include "format/format.h"
#include "reader/demangle.h"

#include <string.h>

struct suffix {
    const char *word;
    bool needs_number;
    bool is_mark;
};

/* Not among them: code that is a function to its author too, such as a nested function's .0,
 * OpenMP's ._omp_fn.0, a coroutine's .resume, or the .avx2 of target_clones. */
static const struct suffix suffixes[] = {
    {"cold", false, false},    {"warm", false, false},       {"part", true, false},
    {"__part", true, false},   {"isra", true, false},        {"constprop", true, false},
    {"clone", true, false},    {"specialized", true, false}, {"argprom", false, false},
    {"argelim", false, false}, {"localalias", false, false}, {"lto_priv", true, true},
    {"llvm", true, true},      {"__uniq", true, true},
};

/* Where the last dot before `end` is, or 0. */
static size_t last_dot(const char *symbol, size_t end)
{
    const char *dot = memrchr(symbol, '.', end);
    return dot ? (size_t)(dot - symbol) : 0;
}

static bool drop_suffix(const char *symbol, struct symbol_origin *origin)
{
    size_t end = origin->size;
    size_t dot = last_dot(symbol, end);
    bool has_number =
        dot > 0 && dot + 1 < end && dot + 1 + strspn(symbol + dot + 1, "0123456789") == end;
    if (has_number) {
        end = dot;
        dot = last_dot(symbol, end);
    }
    for (size_t i = 0; dot > 0 && i < sizeof suffixes / sizeof *suffixes; i++) {
        const struct suffix *suffix = &suffixes[i];
        if (strlen(suffix->word) == end - dot - 1 && (has_number || !suffix->needs_number) &&
            memcmp(symbol + dot + 1, suffix->word, end - dot - 1) == 0) {
            if (suffix->is_mark) {
                origin->mark = hash_bytes(origin->mark, symbol + dot, origin->size - dot);
            }
            origin->size = dot;
            return true;
        }
    }
    return false;
}

struct symbol_origin symbol_origin(const char *symbol)
{
    struct symbol_origin origin = {strlen(symbol), 0};
    while (drop_suffix(symbol, &origin)) {
    }
    return origin;
}

void symbol_name(const char *symbol, size_t size, char *name)
{
    char bare[FORMAT_MAX_STRING + 1];
    size = size < FORMAT_MAX_STRING ? size : FORMAT_MAX_STRING;
    size_t stub_size = strlen(FORMAT_STUB_SUFFIX);
    bool is_stub =
        size > stub_size && memcmp(symbol + size - stub_size, FORMAT_STUB_SUFFIX, stub_size) == 0;
    *(char *)mempcpy(bare, symbol, size - (is_stub ? stub_size : 0)) = '\0';
    if (!demangle(bare, name, FORMAT_MAX_STRING - stub_size)) {
        *(char *)mempcpy(name, symbol, size) = '\0';
    } else if (is_stub) {
        memcpy(strchr(name, '\0'), FORMAT_STUB_SUFFIX, sizeof FORMAT_STUB_SUFFIX);
    }
}

static bool is_internal_form(const char *name, const char *of)
{
    const char *core = of + strspn(of, "_");
    size_t size = strlen(name);
    size_t core_size = strlen(core);
    return name[0] == '_' && size > core_size && name[size - core_size - 1] == '_' &&
           strcmp(name + size - core_size, core) == 0;
}

bool names_are_aliases(const char *name, const char *other)
{
    return strcmp(name, other) == 0 || is_internal_form(name, other) ||
           is_internal_form(other, name);
}
