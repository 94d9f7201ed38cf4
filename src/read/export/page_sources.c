/* Pages get passed around, so one holds no whole files: only the lines near those that have time,
 * the heaviest first, up to a limit. */
#include "export/page_sources.h"

#include "export/source_file.h"
#include "text/inert.h"

#include <stdlib.h>
#include <string.h>

enum { CONTEXT_LINES = 6, MAX_LINES = 20000, MAX_LINE_SIZE = 240, TAB_WIDTH = 8 };

struct file {
    const char *path; /* the key; the reader shares equal ones */
    bool has_been_tried;
    bool is_readable;
    const char *problem;
    struct table lines; /* the numbers of those that are wanted */
};

struct sources {
    const struct export_source *source;
    int64_t recorded_ns;
    struct table files;
    size_t line_count;
};

struct weighed_site {
    const struct site *site;
    uint64_t ns;
};

static struct file *find_file(struct sources *sources, const char *path)
{
    return table_row(&sources->files, &path, sizeof path, sizeof(struct file));
}

static FILE *open_file(const struct sources *sources, struct file *file)
{
    return source_file_open(file->path, sources->source->source_directory, sources->recorded_ns,
                            &file->problem);
}

static void want_lines(struct sources *sources, const char *path, uint64_t first, uint64_t last)
{
    struct file *file = find_file(sources, path);
    if (!file->has_been_tried) {
        FILE *text = open_file(sources, file);
        file->has_been_tried = true;
        file->is_readable = text && fclose(text) == 0;
    }
    for (uint64_t line = first; file->is_readable && line <= last; line++) {
        uint32_t known = file->lines.count;
        if (sources->line_count < MAX_LINES &&
            table_add(&file->lines, &line, sizeof line) == known) {
            sources->line_count++;
        }
    }
}

static int by_weight(const void *left, const void *right)
{
    const struct weighed_site *a = left;
    const struct weighed_site *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

static struct weighed_site *weigh_sites(const struct history *history)
{
    const struct stack_tree *tree = &history->tree;
    struct weighed_site *sites = pool_alloc(tree->places.count, sizeof *sites);
    uint64_t *total_ns = pool_alloc(tree->nodes.count, sizeof *total_ns);
    for (size_t i = 0; i < history->count; i++) {
        total_ns[history->moments[i].node] += history->moments[i].ns;
    }
    for (uint32_t i = 0; i < tree->places.count; i++) {
        sites[i].site = tree->places.rows[i];
    }
    for (uint32_t number = tree->nodes.count - 1; number > 0; number--) {
        struct stack_node node = stack_tree_node(tree, number);
        total_ns[node.parent] += total_ns[number];
        sites[node.place].ns += total_ns[number];
    }
    pool_free(total_ns);
    qsort(sites, tree->places.count, sizeof *sites, by_weight);
    return sites;
}

static void choose_lines(struct sources *sources, const struct history *history)
{
    const struct weighed_site *sites = weigh_sites(history);
    for (uint32_t i = 0; i < history->tree.places.count; i++) {
        const struct site *site = sites[i].site;
        if (site->line == 0) {
            continue;
        }
        uint64_t first = site->line > CONTEXT_LINES ? site->line - CONTEXT_LINES : 1;
        uint64_t start = site->function->line;
        bool is_in_body = start > 0 && start <= site->line && site->function->file == site->file;
        want_lines(sources, site->file, is_in_body && start > first ? start : first,
                   site->line + CONTEXT_LINES);
        if (is_in_body) {
            want_lines(sources, site->file, start, start + CONTEXT_LINES);
        }
    }
}

/* Without its line break, with spaces for tabs, and cut between characters if it is too long. */
static void write_line(struct json *json, const char *text)
{
    char shown[MAX_LINE_SIZE + TAB_WIDTH + sizeof "..."];
    char *end = shown;
    for (size_t column = 0; *text && !strchr("\r\n", *text) && end < shown + MAX_LINE_SIZE;) {
        uint32_t character;
        size_t size = utf8_decode(text, &character);
        size += size == 0;
        size_t width = *text == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
        end = *text == '\t' ? (char *)memset(end, ' ', width) + width : mempcpy(end, text, size);
        column += width;
        text += size;
    }
    snprintf(end, sizeof "...", "%s", *text && !strchr("\r\n", *text) ? "..." : "");
    json_inert(json, NULL, shown);
}

static int by_number(const void *left, const void *right)
{
    const uint64_t *a = left;
    const uint64_t *b = right;
    return (*a > *b) - (*a < *b);
}

/* `lines` are in order. Returns how many of them the file has. */
static uint32_t write_texts(struct json *json, FILE *file, const uint64_t *lines, uint32_t count)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *text = NULL;
    size_t capacity = 0;
    uint32_t written = 0;
    for (uint64_t line = 1; written < count && getline(&text, &capacity, file) >= 0; line++) {
        if (line == lines[written]) {
            bool has_mark = strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0;
            write_line(json, text + (has_mark ? strlen(byte_order_mark) : 0));
            written++;
        }
    }
    free(text);
    return written;
}

static void write_file(struct json *json, const struct sources *sources, struct file *file)
{
    uint32_t count = file->lines.count;
    uint64_t *lines = pool_alloc(count, sizeof *lines);
    for (uint32_t i = 0; i < count; i++) {
        lines[i] = *(const uint64_t *)file->lines.rows[i];
    }
    qsort(lines, count, sizeof *lines, by_number);

    json_open(json, NULL, '{');
    json_open(json, "texts", '[');
    FILE *text = count > 0 ? open_file(sources, file) : NULL;
    count = text ? write_texts(json, text, lines, count) : 0;
    if (text) {
        fclose(text);
    }
    json_close(json, ']');
    JSON_NUMBERS(json, "lines", i, count, lines[i]);
    json_inert(json, "path", file->path);
    json_inert(json, "note", file->problem ? file->problem : "");
    json_close(json, '}');
}

void page_write_sources(struct json *json, const struct history *history,
                        const struct export_source *source)
{
    static const struct site root = {.file = ""};
    struct sources sources = {.source = source, .recorded_ns = history->last_ns};
    const struct table *places = &history->tree.places;
    const struct site **sites = pool_alloc(places->count + 1, sizeof(void *));
    for (uint32_t i = 0; i <= places->count; i++) {
        sites[i] = i == 0 ? &root : places->rows[i - 1];
    }
    if (source->with_source) {
        choose_lines(&sources, history);
    }
    json_boolean(json, "withSource", source->with_source);
    JSON_NUMBERS(json, "siteLines", i, places->count + 1, sites[i]->line);
    JSON_NUMBERS(json, "siteFiles", i, places->count + 1,
                 row_number(find_file(&sources, sites[i]->file)));
    JSON_ARRAY(json, "files", i, sources.files.count,
               write_file(json, &sources, sources.files.rows[i]));
}
