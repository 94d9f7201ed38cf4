#include "live/screen.h"

#include "base/clock.h"
#include "base/pool.h"
#include "command/message.h"
#include "live/display.h"

#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Until the first data has settled. */
#define QUICK_INTERVAL_NS (150 * NS_PER_MS)
#define QUICK_START_NS NS_PER_SECOND

enum { KEY_WAIT_MS = 50, ESCAPE_DELAY_MS = 25 };

static bool has_hung_up(FILE *keyboard)
{
    return poll(&(struct pollfd){.fd = fileno(keyboard)}, 1, 0) > 0;
}

static void run(struct screen *screen, FILE *keyboard, const struct display_options *options)
{
    struct model *model = screen->model;
    uint64_t began_ns = clock_now();
    uint64_t due_ns = 0;
    bool is_first_reading = true;
    while (!screen->wants_to_quit && !has_hung_up(keyboard)) {
        bool had_snapshot = model->snapshot.last_ns;
        bool has_read_all = model_read(model, screen->choices->is_frozen);
        if (is_first_reading && has_read_all) {
            is_first_reading = false;
            screen->choices->is_cumulative |=
                !options->has_chosen_time && feed_is_between_recordings(&model->feed);
        }
        uint64_t now_ns = clock_now();
        bool has_lost_snapshot = had_snapshot && !model->snapshot.last_ns;
        if (now_ns >= due_ns || screen->wants_snapshot || has_lost_snapshot) {
            if (!screen->choices->is_frozen) {
                model_take_snapshot(model, screen->choices->window_ns);
                screen_rebuild(screen);
            }
            screen->wants_snapshot = false;
            screen_draw(screen);
            bool is_quick = now_ns - began_ns < QUICK_START_NS || !model->snapshot.last_ns;
            due_ns = clock_now() + (is_quick ? QUICK_INTERVAL_NS : options->interval_ns);
        }
        timeout(has_read_all ? KEY_WAIT_MS : 0);
        int key = getch();
        if (key != ERR) {
            screen_handle_key(screen, key);
            screen_rebuild(screen);
            screen_draw(screen);
        }
    }
}

static bool can_move_cursor(void)
{
    char name[] = "cup";
    const char *sequence = tigetstr(name);
    return sequence && (intptr_t)sequence != -1;
}

static void restore_terminal(void *terminal)
{
    if (terminal) {
        endwin();
        delscreen(terminal);
    }
}

int screen_run(struct model *model, struct choices *choices, const struct display_options *options)
{
    /* Standard input may be the log. */
    FILE *keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    SCREEN *terminal = keyboard ? newterm(NULL, stdout, keyboard) : NULL;
    void *restoration = pool_defer(restore_terminal, terminal);
    bool is_usable = terminal && can_move_cursor();
    if (is_usable) {
        struct screen screen = {.model = model, .choices = choices};
        cbreak();
        noecho();
        keypad(stdscr, TRUE);
        curs_set(0);
        set_escdelay(ESCAPE_DELAY_MS);
        screen_prepare_colors(&screen);
        run(&screen, keyboard, options);
        top_rows_release(&screen.rows);
    }
    pool_free(restoration);
    if (keyboard && keyboard != stdin) {
        fclose(keyboard);
    }
    if (!is_usable) {
        return plain_run(model, choices, options);
    }
    return model->feed.state == FEED_FAILED ? fail_with("%s", model->feed.problem.text)
                                            : STATUS_DONE;
}
