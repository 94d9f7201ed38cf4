/* Lays the lines of `prof top` out on the terminal. */
#include "live/cells.h"
#include "live/lines.h"
#include "live/screen.h"
#include "text/inert.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

enum { PAIR_ALARM = 1, PAIR_WARNING };

enum {
    HEADER_LINES = 4,
    FEWEST_LINES_FOR_DETAILS = 6,
    WIDTH_FOR_TABS = 56,
};

static const char *const help[] = {
    "1-4 Tab    flat view, call tree, threads, regions",
    "w          CPU time or wall time",
    "c          the last seconds, or all time",
    "+ -        more or fewer seconds",
    "s          change the order",
    "b          split by program, module, state, ...",
    "/          search for a function",
    "t r l      filter by thread, region, label",
    "Esc        clear the search and the filters",
    "h          follow the hot path",
    "Up Down    select; also PgUp PgDn Home End",
    "Right      open a call; go to a mutex's holder",
    "Left       close a call",
    "Enter      open or close; a thread's whole stack",
    "f Space    freeze the display",
    "q          quit",
    "",
    "A filter is a name or a pattern, such as work*.",
    "A time with > began before the recording did.",
};

void screen_prepare_colors(struct screen *screen)
{
    const char *refusal = getenv("NO_COLOR");
    screen->has_colors = !(refusal && refusal[0]) && has_colors() && start_color() == OK &&
                         use_default_colors() == OK;
    if (screen->has_colors) {
        init_pair(PAIR_ALARM, COLOR_RED, -1);
        init_pair(PAIR_WARNING, COLOR_YELLOW, -1);
    }
}

static attr_t style_of(const struct screen *screen, short pair)
{
    return A_BOLD | (screen->has_colors ? COLOR_PAIR(pair) : A_NORMAL);
}

/* Draws up to a newline or the edge, and returns the next line. */
static const char *draw_line(int y, int x, attr_t style, const char *text)
{
    if (y >= 0 && y < LINES) {
        mvhline(y, x, ' ' | style, COLS);
        attr_set(style, (short)PAIR_NUMBER(style), NULL);
    }
    while (*text && *text != '\n') {
        wchar_t character;
        x += cells_take(&text, &character);
        if (x <= COLS && y >= 0 && y < LINES) {
            addnwstr(&character, 1);
        }
    }
    return *text ? text + 1 : text;
}

static void draw_text(int y, int x, attr_t style, struct text *text)
{
    char *bytes = text_end(text);
    draw_line(y, x, style, bytes);
    free(bytes);
}

/* Returns where the tabs end. */
static int draw_tabs(int y, enum top_view chosen, bool has_spans)
{
    int x = 0;
    for (enum top_view view = TOP_FLAT; view < TOP_VIEWS; view++) {
        if (view == chosen || (COLS >= WIDTH_FOR_TABS && (view != TOP_REGIONS || has_spans))) {
            char label[32];
            int length = snprintf(label, sizeof label, view == chosen ? "[%d %s]" : " %d %s ",
                                  (int)view + 1, view_names[view]);
            draw_line(y, x, view == chosen ? A_BOLD : A_NORMAL, label);
            x += length;
        }
    }
    return x + 1;
}

static void draw_header(const struct screen *screen)
{
    struct text text;
    bool is_amiss = lines_print_status(text_begin(&text), screen->model, screen->choices, COLS);
    draw_text(0, 0, is_amiss ? style_of(screen, PAIR_WARNING) : A_BOLD, &text);
    int x = draw_tabs(1, screen->choices->view, screen->model->snapshot.has_spans);
    if (x < COLS) {
        lines_print_choices(text_begin(&text), &screen->model->snapshot, screen->choices,
                            &screen->rows);
        draw_text(1, x, A_NORMAL, &text);
    }
    bool is_stall = lines_print_alert(text_begin(&text), screen->model);
    draw_text(2, 0, style_of(screen, is_stall ? PAIR_ALARM : PAIR_WARNING), &text);
    lines_print_heading(text_begin(&text), screen->choices, COLS);
    draw_text(3, 0, A_UNDERLINE, &text);
}

static attr_t style_of_row(const struct screen *screen, const struct top_row *row)
{
    if (row->group) {
        return A_BOLD;
    }
    if (!row->thread) {
        bool is_found = screen->choices->view == TOP_TREE &&
                        screen->choices->filters[BY_SEARCH][0] &&
                        choices_find(screen->choices, row->node->function->name);
        return is_found ? style_of(screen, PAIR_WARNING) : A_NORMAL;
    }
    const struct thread_state *state = &row->thread->state;
    if (state_is_alarming(state)) {
        return style_of(screen, PAIR_ALARM);
    }
    bool has_lasted = state->kind == STATE_BLOCKED && state->end_ns - state->start_ns >= STALL_NS;
    return has_lasted ? style_of(screen, PAIR_WARNING) : A_NORMAL;
}

static void draw_rows(struct screen *screen, size_t room)
{
    struct cursor *cursor = &screen->cursors[screen->choices->view];
    size_t count = screen->rows.count;
    screen->page_rows = room;
    if (cursor->first_shown + room > count) {
        cursor->first_shown = count > room ? count - room : 0;
    }
    if (cursor->index < cursor->first_shown) {
        cursor->first_shown = cursor->index;
    } else if (cursor->index >= cursor->first_shown + room) {
        cursor->first_shown = cursor->index + 1 - room;
    }
    for (size_t line = 0; line < room && cursor->first_shown + line < count; line++) {
        size_t index = cursor->first_shown + line;
        attr_t style = style_of_row(screen, &screen->rows.list[index]);
        struct text text;
        lines_print_row(text_begin(&text), &screen->rows, index, screen->choices, COLS);
        draw_text(HEADER_LINES + (int)line, 0, index == cursor->index ? style | A_REVERSE : style,
                  &text);
    }
}

static void draw_details(const struct screen *screen, int y, size_t room)
{
    struct text text;
    const struct top_row *row = &screen->rows.list[screen->cursors[TOP_THREADS].index];
    lines_print_details(text_begin(&text), row->thread, room);
    char *lines = text_end(&text);
    for (const char *line = lines; *line; y++) {
        line = draw_line(y, 0, *line == ' ' ? A_NORMAL : A_BOLD, line);
    }
    free(lines);
}

static void draw_body(struct screen *screen, size_t room)
{
    if (screen->rows.count == 0) {
        struct text text;
        lines_print_emptiness(text_begin(&text), &screen->model->snapshot, screen->choices);
        draw_text(HEADER_LINES, 0, A_NORMAL, &text);
        return;
    }
    size_t for_rows = room;
    if (screen->choices->view == TOP_THREADS && room >= FEWEST_LINES_FOR_DETAILS) {
        for_rows = screen->shows_whole_stack ? 1 : room / 2;
        for_rows = screen->rows.count < for_rows ? screen->rows.count : for_rows;
        draw_details(screen, HEADER_LINES + (int)for_rows + 1, room - for_rows - 1);
    }
    draw_rows(screen, for_rows);
}

static void draw_footer(const struct screen *screen)
{
    struct text text;
    FILE *out = text_begin(&text);
    if (screen->shows_help) {
        fputs("Any key goes back.", out);
    } else if (screen->is_typing) {
        fprintf(out, "%s: ", filter_names[screen->typed_filter]);
        inert_print(out, screen->choices->filters[screen->typed_filter]);
        fputc('_', out);
    } else {
        fputs("? help  q quit  w CPU/wall  c last/all  s sort  / search  h hot path  f freeze",
              out);
    }
    draw_text(LINES - 1, 0, A_REVERSE, &text);
}

void screen_draw(struct screen *screen)
{
    erase();
    if (screen->shows_help) {
        for (size_t i = 0; i < sizeof help / sizeof *help; i++) {
            draw_line((int)i, 0, A_NORMAL, help[i]);
        }
    } else {
        draw_header(screen);
        if (LINES > HEADER_LINES + 1) {
            draw_body(screen, (size_t)(LINES - HEADER_LINES - 1));
        }
    }
    if (LINES > 1) {
        draw_footer(screen);
    }
    refresh();
}
