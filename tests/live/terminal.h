/* A real terminal: a tmux server of the test's own, with its socket in the current directory. */
#ifndef TESTS_LIVE_TERMINAL_H
#define TESTS_LIVE_TERMINAL_H

#include <stdbool.h>

/* Runs a shell command there, which must hold no single quote. "exit STATUS" shows when it ends. */
__attribute__((format(printf, 1, 2))) void terminal_open(const char *format, ...);
void terminal_close(void);

/* `keys` are in the words of tmux's send-keys. */
void press(const char *keys);
void resize(int columns, int lines);

/* Valid until the next command. With styles, it has their escape sequences. */
const char *screen_text(bool with_styles);

/* Waits until the screen matches the shell pattern, and returns it. */
const char *await_screen(const char *pattern);
void await_screen_without(const char *part);

/* Waits until the row in reverse video has this in it. */
void await_selection(const char *part);

#endif
