#include "text/short_name.h"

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

/* The comma or bracket that ends the argument at `text`, or the end of the name. */
static const char *end_of_argument(const char *text)
{
    int depth = 0;
    for (size_t size; *text; text += size) {
        size = piece_size(text);
        if (depth == 0 && is_in(text, size, ",>)]}")) {
            break;
        }
        depth += is_in(text, size, "<([{") - is_in(text, size, ">)]}");
    }
    return text;
}

struct elision {
    const char *name;
    const bool *marks;
    const char *openers; /* of the lists that lose their arguments */
    const char *next;
    char *room;
    size_t used;
};

static bool put(struct elision *elision, const char *text, size_t size)
{
    if (elision->used + size >= SHORT_NAME_ROOM) {
        return false;
    }
    memcpy(elision->room + elision->used, text, size);
    elision->used += size;
    elision->room[elision->used] = '\0';
    return true;
}

static bool copy_list(struct elision *elision);

/* The room bounds the recursion, since each level puts a bracket there. */
static bool copy_until(struct elision *elision, const char *end)
{
    while (elision->next < end) {
        const char *piece = elision->next;
        size_t size = piece_size(piece);
        elision->next += size;
        /* Rust's <Type as Trait>::method has all of its meaning in the first brackets. */
        bool opens_list = piece != elision->name && is_in(piece, size, elision->openers);
        if (!put(elision, piece, size) || (opens_list && !copy_list(elision))) {
            return false;
        }
    }
    return true;
}

/* Stops at the closing bracket. One "..." stands for each run of arguments that are left out. */
static bool copy_list(struct elision *elision)
{
    bool has_left_out = false;
    for (const char *separator = "";; separator = ", ") {
        const char *end = end_of_argument(elision->next);
        bool is_kept = elision->marks && memchr(elision->marks + (elision->next - elision->name),
                                                true, (size_t)(end - elision->next) + 1);
        if (!*end ||
            ((is_kept || !has_left_out) &&
             !(put(elision, separator, strlen(separator)) &&
               (is_kept ? copy_until(elision, end) : put(elision, "...", strlen("...")))))) {
            return false;
        }
        has_left_out = !is_kept;
        elision->next = end;
        if (*end != ',') {
            return true;
        }
        elision->next += end[1] == ' ' ? strlen(", ") : 1;
    }
}

static bool elide(const char *name, const bool *marks, const char *openers, char *room)
{
    struct elision elision = {name, marks, openers, .next = name, .room = room};
    return copy_until(&elision, strchr(name, '\0'));
}

const char *short_name(const char *name, const bool *marks, char room[SHORT_NAME_ROOM])
{
    if (strlen(name) <= LONG_NAME_SIZE) {
        return name;
    }
    bool is_enough = elide(name, NULL, "<", room) && strlen(room) <= LONG_NAME_SIZE;
    return elide(name, marks, is_enough ? "<" : "<(", room) ? room : name;
}
