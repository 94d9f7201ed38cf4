#include "live/cells.h"

#include "base/pool.h"
#include "text/inert.h"

#include <stdbool.h>
#include <stdlib.h>

FILE *text_begin(struct text *text)
{
    *text = (struct text){0};
    text->out = open_memstream(&text->bytes, &text->size);
    pool_require(text->out);
    return text->out;
}

char *text_end(struct text *text)
{
    fclose(text->out);
    pool_require(text->bytes);
    return text->bytes;
}

int cells_take(const char **text, wchar_t *character)
{
    uint32_t code = '?';
    size_t size = utf8_decode(*text, &code);
    *text += size ? size : 1;
    int width = size ? wcwidth((wchar_t)code) : -1;
    *character = width < 0 ? L'?' : (wchar_t)code;
    return width < 0 ? 1 : width;
}

/* Returns the size of the start of the text that fits, and sets the cells that it takes. */
static int fit(const char *text, int width, int *used)
{
    const char *end = text;
    *used = 0;
    for (const char *next = text; *next; end = next) {
        wchar_t character;
        int cells = cells_take(&next, &character);
        if (*used + cells > width) {
            break;
        }
        *used += cells;
    }
    return (int)(end - text);
}

void cells_print(FILE *out, struct text *text, int width)
{
    char *bytes = text_end(text);
    int used;
    int size = fit(bytes, width, &used);
    bool is_cut = bytes[size] != '\0';
    size = is_cut ? fit(bytes, width - 1, &used) : size;
    fprintf(out, "%.*s%-*s", size, bytes, width - used, is_cut ? "~" : "");
    free(bytes);
}
