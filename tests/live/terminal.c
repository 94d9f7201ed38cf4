#include "terminal.h"

#include "processes.h"

#include "support/command.h"
#include "support/test.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

/* Each terminal has a server of its own, as one that is told to end takes a moment. */
#define TMUX "LC_ALL=C.UTF-8 tmux -f /dev/null -S tmux-%d "

static int number;

void terminal_open(const char *format, ...)
{
    char command[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    run_ok("env -u NO_COLOR SHELL=/bin/sh " TMUX
           "new-session -d -x 100 -y 30 '%s; echo exit $?; sleep 60' >/dev/null 2>&1",
           ++number, command);
}

void terminal_close(void)
{
    run(TMUX "kill-server", number);
}

void press(const char *keys)
{
    run_ok(TMUX "send-keys %s", number, keys);
}

void resize(int columns, int lines)
{
    run_ok(TMUX "resize-window -x %d -y %d", number, columns, lines);
}

const char *screen_text(bool with_styles)
{
    return run_ok(TMUX "capture-pane -p %s", number, with_styles ? "-e" : "");
}

static const char *await(bool (*is_right)(const char *screen, const char *wanted),
                         const char *wanted, bool with_styles)
{
    double deadline = now_seconds() + PATIENCE_SECONDS;
    const char *screen;
    while (!is_right(screen = screen_text(with_styles), wanted)) {
        if (now_seconds() > deadline) {
            fprintf(stderr, "%s\033[m", screen);
            fail_msg("the screen above is not as expected about: %s", wanted);
        }
        usleep(15000);
    }
    return screen;
}

static bool matches(const char *screen, const char *pattern)
{
    return fnmatch(pattern, screen, 0) == 0;
}

static bool lacks(const char *screen, const char *part)
{
    return !strstr(screen, part);
}

static bool has_selected(const char *screen, const char *part)
{
    const char *heading = strstr(screen, "FUNCTION");
    heading = heading ? heading : strstr(screen, "WHERE");
    const char *row = heading ? strstr(heading, "7m") : NULL;
    const char *found = row ? strstr(row, part) : NULL;
    return found && found < strchrnul(row, '\n');
}

const char *await_screen(const char *pattern)
{
    return await(matches, pattern, false);
}

void await_screen_without(const char *part)
{
    await(lacks, part, false);
}

void await_selection(const char *part)
{
    await(has_selected, part, true);
}
