/* Tells a thread that spins from one that gets on with its work.
 *
 * For each frame of the latest sample it keeps since when that call has been on the stack. A call
 * counts as a loop while its samples fall in only a few functions. Frames in the system's libraries
 * do not count, as a loop may well poll a clock or a lock through them. */
#ifndef PROF_LIVE_LOOP_H
#define PROF_LIVE_LOOP_H

#include <prof/reader.h>

enum { LOOP_MOST_PLACES = 4 };

struct loop_level {
    const struct prof_stack *stack; /* that ends in this call */
    int64_t since_ns;
    int64_t since_cpu_ns;
    bool has_held_loop; /* which then stands for it */
    const struct prof_function *places[LOOP_MOST_PLACES];
    uint32_t place_count; /* one more than the most: too many */
};

/* All zeros is empty. */
struct loop {
    struct loop_level *levels; /* the outermost first */
    size_t capacity;
    uint32_t depth;
    int64_t last_ns;
    int64_t cpu_ns; /* of all its samples */
};

/* Is told of each loop that ends after at least `shortest_ns`. */
struct loop_listener {
    int64_t shortest_ns;
    void (*found)(void *argument, const struct loop_level *level, int64_t end_ns);
    void *argument;
};

void loop_add_sample(struct loop *loop, const struct prof_event *sample,
                     const struct loop_listener *listener);

/* The thread has blocked, or has moved on in some other way. */
void loop_end(struct loop *loop, const struct loop_listener *listener);

/* The innermost call that has lasted that long, if it is a loop; or NULL. */
const struct loop_level *loop_current(const struct loop *loop, int64_t shortest_ns);

void loop_release(struct loop *loop);

/* Whether it is in the C library, or another of the system's. */
bool is_system_code(const struct prof_function *function);

/* The innermost part of a stack that is outside the system's libraries; else the stack itself. */
const struct prof_stack *own_code_of(const struct prof_stack *stack);

#endif
