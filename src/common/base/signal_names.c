#include "base/signal_names.h"

#include "base/units.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum use { SAMPLES = 1, REQUESTS = 2 };

static const struct {
    const char *name;
    int number;
    unsigned uses;
} named[] = {
    {"URG", SIGURG, SAMPLES},
    {"VTALRM", SIGVTALRM, SAMPLES},
    {"STKFLT", SIGSTKFLT, SAMPLES},
    {"HUP", SIGHUP, REQUESTS},
    {"USR1", SIGUSR1, SAMPLES | REQUESTS},
    {"USR2", SIGUSR2, SAMPLES | REQUESTS},
    {"WINCH", SIGWINCH, SAMPLES | REQUESTS},
    {"PWR", SIGPWR, SAMPLES | REQUESTS},
    {"PROF", SIGPROF, SAMPLES | REQUESTS},
};

static bool has_use(int number, enum use use)
{
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        if (number == named[i].number) {
            return named[i].uses & use;
        }
    }
    return use == REQUESTS && number >= SIGRTMIN && number <= SIGRTMAX;
}

bool is_request_signal(int number)
{
    return has_use(number, REQUESTS);
}

/* Returns 0 if the text names none. */
static int number_of(const char *text)
{
    char word[16] = "";
    char surplus;
    if (sscanf(text, "%15s %c", word, &surplus) != 1) {
        return 0;
    }
    const char *name = strncasecmp(word, "SIG", 3) == 0 ? word + 3 : word;
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        if (strcasecmp(name, named[i].name) == 0) {
            return named[i].number;
        }
    }
    if (strcasecmp(name, "RTMIN") == 0) {
        return SIGRTMIN;
    }
    bool is_real_time = strncasecmp(name, "RTMIN+", strlen("RTMIN+")) == 0;
    uint64_t count;
    if (parse_count(is_real_time ? name + strlen("RTMIN+") : name, &count) || count >= NSIG) {
        return 0;
    }
    return (is_real_time ? SIGRTMIN : 0) + (int)count;
}

const char *parse_sampling_signal(const char *text, uint64_t *number)
{
    *number = (uint64_t)number_of(text);
    return has_use((int)*number, SAMPLES) ? NULL : "it must be one of " SAMPLING_SIGNAL_CHOICES;
}

const char *parse_request_signal(const char *text, uint64_t *number)
{
    *number = (uint64_t)number_of(text);
    return is_request_signal((int)*number) ? NULL : "it must be one of " REQUEST_SIGNAL_CHOICES;
}
