/* Asks a wall-clock log how threads spent their time. */
#ifndef TESTS_LIVE_WAITS_H
#define TESTS_LIVE_WAITS_H

#include <prof/reader.h>

/* Each part that is set narrows it down. */
struct question {
    const char *log;
    const char *stack; /* a shell pattern for "root;...;leaf" */
    const char *thread;
    const char *region;
    const char *label;
    const char *recording;
    const char *from;
    const char *to;
};

/* In seconds. */
struct answer {
    double elapsed;
    double cpu;
    double in_state[PROF_WAIT_ON_MUTEX + 1];
    double lost;
    double oldest_wait;
    double longest_gap; /* between two samples */
    double length;      /* of the first recording */
    size_t waits;
    size_t early_waits;  /* that begin before their recording */
    uint32_t holder_tid; /* of the last wait */
    uint64_t lock_address;
    int64_t last_sample_ns;
    enum prof_end_reason end_reason;
    struct prof_reader_summary summary;
};

/* ASK("a.log", .thread = "worker").elapsed */
#define ASK(...) ask((struct question){.log = __VA_ARGS__})
struct answer ask(struct question question);

/* Begins a wall-clock recording on a new file, and returns its descriptor. */
int enable_wall(const char *path, unsigned more_flags);
void disable_and_close(int fd);

#endif
