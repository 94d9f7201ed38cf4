#include "base/signal_names.h"

#include "base/units.h"

#include <signal.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    int number;
} named[] = {
    {"USR1", SIGUSR1},   {"USR2", SIGUSR2}, {"HUP", SIGHUP},
    {"WINCH", SIGWINCH}, {"PWR", SIGPWR},   {"PROF", SIGPROF},
};

bool is_request_signal(int number)
{
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        if (number == named[i].number) {
            return true;
        }
    }
    return number >= SIGRTMIN && number <= SIGRTMAX;
}

/* Returns 0 if the text names none. */
static uint64_t number_of(const char *name)
{
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        if (strcasecmp(name, named[i].name) == 0) {
            return (uint64_t)named[i].number;
        }
    }
    if (strcasecmp(name, "RTMIN") == 0) {
        return (uint64_t)SIGRTMIN;
    }
    bool is_real_time = strncasecmp(name, "RTMIN+", strlen("RTMIN+")) == 0;
    uint64_t count;
    if (parse_count(is_real_time ? name + strlen("RTMIN+") : name, &count)) {
        return 0;
    }
    return is_real_time ? (uint64_t)SIGRTMIN + count : count;
}

const char *parse_request_signal(const char *text, uint64_t *number)
{
    uint64_t found = number_of(strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text);
    if (found >= NSIG || !is_request_signal((int)found)) {
        return "it must be one of " REQUEST_SIGNAL_CHOICES;
    }
    *number = found;
    return NULL;
}
