#include "text/short_name.h"

#include <stdbool.h>
#include <string.h>

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The size of the piece that starts `text`. In those of several bytes, brackets are no brackets. */
static size_t piece_size(const char *text)
{
    if (starts_with(text, "operator")) {
        return strlen("operator") + strspn(text + strlen("operator"), "<>=-");
    }
    if (starts_with(text, "(anonymous namespace)")) {
        return strlen("(anonymous namespace)");
    }
    return starts_with(text, "->") || starts_with(text, "()") ? 2 : 1;
}

static bool is_in(const char *piece, size_t size, const char *brackets)
{
    return size == 1 && strchr(brackets, *piece);
}

static bool elide(const char *name, const char *openers, const char *closers, char *room)
{
    /* Rust's <Type as Trait>::method has all of its meaning in the first brackets. */
    int kept_depth = name[0] == '<';
    int depth = 0;
    size_t used = 0;
    for (size_t size; *name; name += size) {
        size = piece_size(name);
        depth -= is_in(name, size, closers);
        if (depth < 0 || used + size + sizeof "..." > SHORT_NAME_ROOM) {
            return false;
        }
        if (depth <= kept_depth) {
            memcpy(room + used, name, size);
            used += size;
        }
        if (is_in(name, size, openers) && depth++ == kept_depth) {
            used = (size_t)(stpcpy(room + used, "...") - room);
        }
        kept_depth = depth == 0 ? 0 : kept_depth;
    }
    room[used] = '\0';
    return depth == 0;
}

const char *short_name(const char *name, char room[SHORT_NAME_ROOM])
{
    if (strlen(name) <= LONG_NAME_SIZE) {
        return name;
    }
    bool is_enough = elide(name, "<", ">", room) && strlen(room) <= LONG_NAME_SIZE;
    return is_enough || elide(name, "<(", ">)", room) ? room : name;
}
