#include "cli/stalls.h"

#include "base/compare.h"
#include "base/table.h"
#include "command/input.h"
#include "command/message.h"
#include "format/format.h"
#include "live/describe.h"
#include "text/inert.h"
#include "text/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Stalls of one kind in one stack, so that a pool of idle threads takes up one entry. */
struct place {
    const struct prof_stack *stack;
    const struct prof_function *function;
    uint64_t kind;
    /* Not part of the key. */
    struct stall *stalls;
    size_t count;
    size_t capacity;
    bool is_busy; /* in any of them: see looks_idle */
};

struct findings {
    struct table table;
    void **places; /* the gravest first */
    size_t stall_count;
};

static uint64_t length_of(const struct stall *stall)
{
    return (uint64_t)(stall->state.end_ns - stall->state.start_ns);
}

static bool waits_for_work(const struct prof_function *function)
{
    static const char *const prefixes[] = {
        "pthread_cond_", "pthread_join", "pthread_clockjoin",
        "sem_",          "new_sem_",     "epoll_",
        "poll",          "ppoll",        "select",
        "pselect",       "accept",       "libc_accept",
        "sigwait",       "sigtimedwait", "sigsuspend",
        "pause",         "wait",
    };
    const char *name = function->name + strspn(function->name, "_");
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* A pool's threads wait longest of all, and nothing is wrong with them. A region is work. */
static bool looks_idle(const struct stall *stall)
{
    const struct thread_state *state = &stall->state;
    if (state->kind != STATE_BLOCKED || state->tags->region_count) {
        return false;
    }
    const struct prof_stack *own = own_code_of(state->stack);
    const struct prof_stack *stack = state->stack;
    while (!waits_for_work(stack->frame->function)) {
        if (stack == own || (stack = stack->caller) == own) {
            return state->began_unseen && stall->is_unfinished;
        }
    }
    return true;
}

static void keep_stall(void *argument, const struct stall *stall)
{
    struct findings *findings = argument;
    struct place key = {.stack = stall->state.stack, .kind = stall->state.kind};
    if (key.kind == STATE_SPINNING) {
        /* A loop's last sample is at any address in its function. */
        key.function = stall->state.stack->frame->function;
        key.stack = stall->state.stack->caller;
    }
    struct place *place =
        table_row(&findings->table, &key, offsetof(struct place, stalls), sizeof key);
    place->stalls = pool_reserve(place->stalls, &place->capacity, place->count + 1, sizeof *stall);
    place->stalls[place->count++] = *stall;
    place->is_busy |= !looks_idle(stall);
    findings->stall_count++;
}

static int compare_stalls(const void *left, const void *right)
{
    return COMPARE(length_of(right), length_of(left));
}

static int compare_places(const void *left_item, const void *right_item)
{
    const struct place *left = *(void *const *)left_item;
    const struct place *right = *(void *const *)right_item;
    int order = then_by(COMPARE(right->kind, left->kind), right->is_busy - left->is_busy);
    return then_by(order, compare_stalls(left->stalls, right->stalls));
}

static void sort_findings(struct findings *findings)
{
    for (size_t i = 0; i < findings->table.count; i++) {
        struct place *place = findings->table.rows[i];
        qsort(place->stalls, place->count, sizeof *place->stalls, compare_stalls);
    }
    findings->places = table_sorted(&findings->table, compare_places);
}

static int find_stalls(prof_reader *reader, uint64_t shortest_ns, struct findings *findings)
{
    struct tracker tracker = {
        .shortest_stall_ns = (int64_t)shortest_ns,
        .on_stall = keep_stall,
        .argument = findings,
    };
    const struct prof_event *event;
    int result;
    while ((result = reader_await_next(reader, &event)) == PROF_NEXT_EVENT) {
        const struct prof_tags *tags = prof_reader_keep_tags(reader);
        pool_require(tags);
        tracker_add(&tracker, event, tags);
    }
    tracker_finish(&tracker);
    progress_clear();
    sort_findings(findings);
    if (result < 0) {
        return fail_reading();
    }
    if (prof_reader_summarize(reader)->recordings == 0) {
        return fail_with("stalls show only in a wall-clock recording, and none was read");
    }
    return STATUS_DONE;
}

static void print_stack(FILE *out, const struct prof_stack *stack)
{
    for (; stack; stack = stack->caller) {
        const struct prof_frame *frame = stack->frame;
        fputs("      ", out);
        (frame->line ? print_function_name : print_function)(out, frame->function, false);
        if (frame->line) {
            fputs("  ", out);
            inert_print(out, frame->file);
            fprintf(out, ":%" PRIu32, frame->line);
        }
        fputc('\n', out);
    }
}

static void print_stall(FILE *out, const struct stall *stall)
{
    fprintf(out, "  %9s from %s  ", state_length_text(&stall->state).text,
            clock_text(stall->state.start_ns).text);
    describe_thread(out, stall->state.thread);
    describe_tags(out, stall->state.tags);
    if (stall->state.kind >= STATE_ON_MUTEX) {
        fputs("; held by ", out);
        describe_holder(out, &stall->state, stall->holder.thread);
    }
    fputs(stall->is_unfinished ? "; until the log ends\n" : "\n", out);
}

static void print_place(FILE *out, const struct place *place, size_t limit)
{
    static const char *const titles[] = {
        [STATE_BLOCKED] = "Blocked",
        [STATE_SPINNING] = "Spinning",
        [STATE_ON_MUTEX] = "Waiting for a mutex",
        [STATE_DEADLOCKED] = "DEADLOCK",
    };
    const struct stall *longest = &place->stalls[0];
    const struct prof_stack *stack = longest->state.stack;
    bool is_for_gil =
        stack->caller && strcmp(stack->frame->function->name, FUNCTION_NAME_GIL_WAIT) == 0;
    const struct prof_function *function =
        own_code_of(is_for_gil ? stack->caller : stack)->frame->function;
    if (place->kind == STATE_BLOCKED && function->kind == PROF_CODE_MARKER && stack->is_truncated) {
        fputs("\nStopped, or blocked in an unknown place", out);
    } else {
        fprintf(out, "\n%s in ", is_for_gil ? "Waiting for the GIL" : titles[place->kind]);
        print_function_name(out, function, false);
    }
    fprintf(out, ", %zu time%s%s\n", place->count, plural(place->count),
            place->is_busy ? "" : "; probably idle");
    for (size_t i = 0; i < place->count && i < limit; i++) {
        print_stall(out, &place->stalls[i]);
    }
    if (place->count > limit) {
        fprintf(out, "  (%zu shorter ones; --limit 0 shows them.)\n", place->count - limit);
    }
    fputs("    The stack:\n", out);
    print_stack(out, stack);
    if (longest->holder.kind) {
        fputs(place->count > 1 ? "    During the longest, the holder " : "    The holder ", out);
        describe_thread(out, longest->holder.thread);
        fprintf(out, " was %s",
                longest->holder.kind >= STATE_ON_MUTEX ? "waiting for a mutex"
                                                       : state_kind_text(longest->holder.kind));
        describe_tags(out, longest->holder.tags);
        fputs(":\n", out);
        print_stack(out, longest->holder.stack);
    }
}

static void print_findings(FILE *out, const struct findings *findings,
                           const struct stall_options *options)
{
    size_t count = findings->table.count;
    if (count == 0) {
        fprintf(out, "No thread stayed in one place for %s.\n",
                duration_text(options->shortest_ns).text);
        return;
    }
    fprintf(out, "%zu stall%s of %s or more, in %zu place%s\n", findings->stall_count,
            plural(findings->stall_count), duration_text(options->shortest_ns).text, count,
            plural(count));
    for (size_t i = 0; i < count && i < options->limit && !ferror(out); i++) {
        print_place(out, findings->places[i], options->limit);
    }
    if (count > options->limit) {
        fputs("\n(There are more places; --limit 0 shows them.)\n", out);
    }
}

static void write_state(struct json *json, const struct thread_state *state)
{
    static const char *const states[] = {
        [STATE_RUNNING] = "running",   [STATE_QUEUED] = "runnable", [STATE_BLOCKED] = "blocked",
        [STATE_SPINNING] = "spinning", [STATE_ON_MUTEX] = "mutex",  [STATE_DEADLOCKED] = "deadlock",
    };
    json_text(json, "state", states[state->kind]);
    describe_origin_in_json(json, state->thread, state->tags);
    json_open(json, "stack", '[');
    for (const struct prof_stack *stack = state->stack; stack; stack = stack->caller) {
        json_text(json, NULL, stack->frame->function->name);
    }
    json_close(json, ']');
}

static void write_stall(struct json *json, const struct stall *stall)
{
    json_open(json, NULL, '{');
    json_signed(json, "start_ns", stall->state.start_ns);
    json_number(json, "duration_ns", length_of(stall));
    json_boolean(json, "began_earlier", stall->state.began_unseen);
    json_boolean(json, "unfinished", stall->is_unfinished);
    json_boolean(json, "idle", looks_idle(stall));
    write_state(json, &stall->state);
    if (stall->state.kind >= STATE_ON_MUTEX) {
        json_number(json, "lock_address", stall->state.lock_address);
        json_number(json, "holder_tid",
                    stall->holder.kind ? stall->holder.thread->tid : stall->state.holder_tid);
    }
    if (stall->holder.kind) {
        json_open(json, "holder", '{');
        write_state(json, &stall->holder);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void write_findings(FILE *out, const struct findings *findings, size_t limit)
{
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    json_open(&json, "stalls", '[');
    for (size_t i = 0; i < findings->table.count && i < limit; i++) {
        const struct place *place = findings->places[i];
        for (size_t j = 0; j < place->count && j < limit; j++) {
            write_stall(&json, &place->stalls[j]);
        }
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

int stalls_report(FILE *out, prof_reader *reader, const struct stall_options *options)
{
    struct findings findings = {0};
    int status = find_stalls(reader, options->shortest_ns, &findings);
    names_tell_apart(reader);
    if (status == STATUS_DONE && options->is_json) {
        write_findings(out, &findings, options->limit);
    } else if (status == STATUS_DONE) {
        print_findings(out, &findings, options);
    }
    return status;
}
