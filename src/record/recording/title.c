#include "recording/title.h"

#include "base/clock.h"
#include "format/log_event.h"

#include <string.h>

/* Each change costs a header, so after these few there is one a second at most. */
enum { PROMPT_CHANGES = 4 };

enum { MOST_DIGITS_IN_A_WORD = 2 };

static struct {
    const volatile char *memory;
    char original[LOG_TITLE_SIZE];
    char text[LOG_TITLE_SIZE];
    uint64_t changes;
    uint64_t changed_ns;
} title;

/* The host may be writing there, and the next reading mends what was torn. The program's path lies
 * above the arguments, on the first stack, so text there always has an end. */
__attribute__((no_sanitize("address", "thread"))) static void read_memory(char *text)
{
    size_t size = 0;
    while (size < LOG_TITLE_SIZE - 1 && (text[size] = title.memory[size])) {
        size++;
    }
    text[size] = '\0';
}

void title_watch(const char *first_argument)
{
    if (!title.memory && first_argument) {
        title.memory = first_argument;
        read_memory(title.original);
    }
}

/* Such as an address, a count, a path or an option. */
static bool is_detail(const char *word, size_t size)
{
    size_t digits = 0;
    for (size_t i = 0; i < size; i++) {
        digits += word[i] >= '0' && word[i] <= '9';
    }
    return digits > MOST_DIGITS_IN_A_WORD || strchr("[(/-", word[0]);
}

void title_cut_details(char *text)
{
    char *end = text + strcspn(text, " ");
    for (char *word; *(word = end + strspn(end, " ")) && !is_detail(word, strcspn(word, " "));) {
        end = word + strcspn(word, " ");
    }
    *end = '\0';
}

bool title_refresh(void)
{
    if (!title.memory ||
        (title.changes >= PROMPT_CHANGES && clock_now() - title.changed_ns < NS_PER_SECOND)) {
        return false;
    }
    char text[LOG_TITLE_SIZE];
    read_memory(text);
    /* A program may cut its path short in place, as dirname does. */
    if (strncmp(text, title.original, strlen(text)) == 0) {
        text[0] = '\0';
    }
    title_cut_details(text);
    if (strcmp(text, title.text) == 0) {
        return false;
    }
    memcpy(title.text, text, strlen(text) + 1);
    title.changes++;
    title.changed_ns = clock_now();
    return true;
}

const char *title_text(void)
{
    return title.text;
}
