/* What each key of `prof top` does. draw.c has the help that says so. */
#include "base/clock.h"
#include "live/screen.h"

#include <curses.h>
#include <string.h>

enum {
    ESCAPE = 27,
    DELETE = 127,
    CONTROL_L = 12,
    CONTROL_U = 21,
};

static const int64_t window_seconds[] = {1, 2, 5, 10, 30, AGGREGATE_SECONDS};

static struct cursor *cursor_of(struct screen *screen)
{
    return &screen->cursors[screen->choices->view];
}

void screen_rebuild(struct screen *screen)
{
    struct cursor *cursor = cursor_of(screen);
    top_rows_build(&screen->rows, screen->model, screen->choices);
    for (size_t i = 0; i < screen->rows.count; i++) {
        if (screen->rows.list[i].key == cursor->key) {
            cursor->index = i;
        }
    }
    /* The key is kept, so a row that has gone for a moment is selected again when it is back. */
    if (cursor->index >= screen->rows.count) {
        cursor->index = screen->rows.count ? screen->rows.count - 1 : 0;
    }
}

static const struct top_row *selected_row(struct screen *screen)
{
    return screen->rows.count ? &screen->rows.list[cursor_of(screen)->index] : NULL;
}

static void move_by(struct screen *screen, ptrdiff_t rows)
{
    struct cursor *cursor = cursor_of(screen);
    ptrdiff_t last = (ptrdiff_t)screen->rows.count - 1;
    if (last < 0) {
        return;
    }
    ptrdiff_t index = (ptrdiff_t)cursor->index + rows;
    index = index < last ? index : last;
    cursor->index = index > 0 ? (size_t)index : 0;
    cursor->key = screen->rows.list[cursor->index].key;
}

static void open_branch(struct screen *screen, const struct top_row *row)
{
    if (row->is_open) {
        move_by(screen, 1);
    } else {
        top_rows_set_open(&screen->rows, row->key, true);
    }
}

static void close_branch(struct screen *screen, const struct top_row *row)
{
    if (row->is_open) {
        top_rows_set_open(&screen->rows, row->key, false);
        return;
    }
    const struct top_row *parent = row;
    while (parent > screen->rows.list && parent->node != row->node->parent) {
        parent--;
    }
    if (parent->node == row->node->parent) {
        move_by(screen, parent - row);
    }
}

static void select_holder(struct screen *screen, const struct top_row *row)
{
    for (size_t i = 0; i < screen->rows.count; i++) {
        if (screen->rows.list[i].thread->state.thread == row->thread->holder.thread) {
            move_by(screen, &screen->rows.list[i] - row);
        }
    }
}

/* From the selected row of the tree, or else from the root. */
static void follow_hot_path(struct screen *screen)
{
    const struct top_row *from = NULL;
    if (screen->choices->view == TOP_TREE && cursor_of(screen)->key) {
        from = selected_row(screen);
    } else {
        screen->choices->view = TOP_TREE;
        screen_rebuild(screen);
    }
    cursor_of(screen)->key = top_rows_open_hot_path(&screen->rows, from);
}

static void handle_row_key(struct screen *screen, int key)
{
    const struct top_row *row = selected_row(screen);
    if (!row) {
        return;
    }
    move_by(screen, 0);
    if (row->thread && key == KEY_RIGHT) {
        select_holder(screen, row);
    } else if (row->thread) {
        screen->shows_whole_stack = key != KEY_LEFT && !screen->shows_whole_stack;
    } else if (screen->choices->view != TOP_TREE) {
        return;
    } else if (key == KEY_RIGHT) {
        open_branch(screen, row);
    } else if (key == KEY_LEFT) {
        close_branch(screen, row);
    } else {
        top_rows_set_open(&screen->rows, row->key, !row->is_open);
    }
}

static void change_window(struct screen *screen, bool is_longer)
{
    struct choices *choices = screen->choices;
    size_t count = sizeof window_seconds / sizeof *window_seconds;
    for (size_t i = 0; i < count; i++) {
        int64_t window_ns = window_seconds[is_longer ? i : count - 1 - i] * (int64_t)NS_PER_SECOND;
        if (is_longer ? window_ns > choices->window_ns : window_ns < choices->window_ns) {
            choices->window_ns = window_ns;
            break;
        }
    }
    choices->is_cumulative = false;
    screen->wants_snapshot = true;
}

static void begin_typing(struct screen *screen, enum top_filter filter)
{
    screen->is_typing = true;
    screen->typed_filter = filter;
    memcpy(screen->before_typing, screen->choices->filters[filter], FILTER_SIZE);
}

static void handle_typed_key(struct screen *screen, int key)
{
    char *text = screen->choices->filters[screen->typed_filter];
    size_t length = strlen(text);
    if (key == '\n' || key == KEY_ENTER) {
        screen->is_typing = false;
    } else if (key == ESCAPE) {
        memcpy(text, screen->before_typing, FILTER_SIZE);
        screen->is_typing = false;
    } else if (key == CONTROL_U) {
        text[0] = '\0';
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length > 1 && (text[length - 1] & 0xc0) == 0x80) {
            length--; /* back to the first byte of the character */
        }
        text[length ? length - 1 : 0] = '\0';
    } else if (key >= ' ' && key < KEY_MIN - 1 && length + 1 < FILTER_SIZE) {
        text[length] = (char)key;
        text[length + 1] = '\0';
    }
}

static bool handle_movement(struct screen *screen, int key)
{
    ptrdiff_t page = (ptrdiff_t)screen->page_rows;
    ptrdiff_t all = (ptrdiff_t)screen->rows.count;
    const struct {
        int keys[2];
        ptrdiff_t rows;
    } movements[] = {
        {{KEY_UP, 'k'}, -1},
        {{KEY_DOWN, 'j'}, 1},
        {{KEY_PPAGE, KEY_PPAGE}, -page},
        {{KEY_NPAGE, KEY_NPAGE}, page},
        {{KEY_HOME, 'g'}, -all},
        {{KEY_END, 'G'}, all},
    };
    for (size_t i = 0; i < sizeof movements / sizeof *movements; i++) {
        if (key == movements[i].keys[0] || key == movements[i].keys[1]) {
            move_by(screen, movements[i].rows);
            return true;
        }
    }
    return false;
}

static void handle_choice(struct screen *screen, int key)
{
    struct choices *choices = screen->choices;
    switch (key) {
    case '1':
    case '2':
    case '3':
    case '4':
        choices->view = (enum top_view)(key - '1');
        break;
    case '\t':
        choices->view = (enum top_view)((choices->view + 1) % TOP_VIEWS);
        break;
    case 'b':
        choices->split = (choices->split + 1) % TOP_SPLITS;
        choices->view = TOP_FLAT;
        break;
    case 'w':
        if (!metric_is_of_heap(choices->metric)) {
            choices->metric = choices->metric == METRIC_CPU ? METRIC_WALL : METRIC_CPU;
        }
        break;
    case 'c':
        choices->is_cumulative = !choices->is_cumulative;
        break;
    case '+':
    case '-':
        change_window(screen, key == '+');
        break;
    case 's':
        choices->orders[choices->view] =
            (enum top_order)((choices->orders[choices->view] + 1) % TOP_ORDERS);
        break;
    case 'f':
    case ' ':
        choices->is_frozen = !choices->is_frozen;
        screen->wants_snapshot = true;
        break;
    case ESCAPE:
        memset(choices->filters, 0, sizeof choices->filters);
        screen->shows_whole_stack = false;
        break;
    default:
        break;
    }
}

static void handle_command(struct screen *screen, int key)
{
    static const char filter_keys[TOP_FILTERS] = {'t', 'r', 'l', '/'};
    for (size_t i = 0; i < TOP_FILTERS; i++) {
        if (key == filter_keys[i]) {
            begin_typing(screen, (enum top_filter)i);
        }
    }
    if (key == KEY_LEFT || key == KEY_RIGHT || key == '\n' || key == KEY_ENTER) {
        handle_row_key(screen, key);
    } else if (key == 'h') {
        follow_hot_path(screen);
    } else if (key == '?' || key == KEY_F(1)) {
        screen->shows_help = true;
    } else if (key == 'q') {
        screen->wants_to_quit = true;
    } else if (!handle_movement(screen, key)) {
        handle_choice(screen, key);
    }
}

void screen_handle_key(struct screen *screen, int key)
{
    if (key == KEY_RESIZE || key == CONTROL_L) {
        clearok(stdscr, TRUE);
    } else if (screen->shows_help) {
        screen->shows_help = false;
    } else if (screen->is_typing) {
        handle_typed_key(screen, key);
    } else {
        handle_command(screen, key);
    }
}
