/* `prof top` as one snapshot after another, for a pipe or a file. */
#include "base/clock.h"
#include "command/message.h"
#include "live/cells.h"
#include "live/display.h"
#include "live/lines.h"

#include <stdlib.h>

#define READ_INTERVAL_NS (50 * NS_PER_MS)
/* Nobody is there to press a key, so a process that stays away ends it. */
#define LONGEST_ABSENCE_NS (5 * NS_PER_SECOND)

enum {
    WIDTH = 200,
    FLAT_ROWS = 15,
    OTHER_ROWS = 60,
    STACKS_SHOWN = 4,
    STACK_LINES = 32,
};

static void print_stacks(const struct top_rows *rows)
{
    size_t shown = 0;
    for (size_t i = 0; i < rows->count && shown < STACKS_SHOWN; i++) {
        const struct thread_row *thread = rows->list[i].thread;
        if (thread->state.kind >= STATE_BLOCKED &&
            thread->state.end_ns - thread->state.start_ns >= STALL_NS) {
            putchar('\n');
            lines_print_details(stdout, thread, STACK_LINES);
            shown++;
        }
    }
}

static void print_view(const struct model *model, const struct choices *choices)
{
    struct top_rows rows = {.opens_all = true};
    top_rows_build(&rows, model, choices);
    lines_print_choices(stdout, &model->snapshot, choices, &rows);
    putchar('\n');
    if (rows.count) {
        lines_print_heading(stdout, choices, WIDTH);
    } else {
        lines_print_emptiness(stdout, &model->snapshot, choices);
    }
    putchar('\n');
    size_t limit = choices->view == TOP_FLAT ? FLAT_ROWS : OTHER_ROWS;
    for (size_t i = 0; i < rows.count && i < limit; i++) {
        lines_print_row(stdout, &rows, i, choices, WIDTH);
        putchar('\n');
    }
    if (rows.count > limit) {
        printf("(and %zu more)\n", rows.count - limit);
    }
    if (choices->view == TOP_THREADS) {
        print_stacks(&rows);
    }
    putchar('\n');
    top_rows_release(&rows);
}

static void print_snapshot(struct model *model, const struct choices *choices, bool adds_views)
{
    model_take_snapshot(model, choices->window_ns);
    fputs("== ", stdout);
    lines_print_status(stdout, model, choices, WIDTH);
    struct text text;
    lines_print_alert(text_begin(&text), model);
    char *alert = text_end(&text);
    printf("\n%s%s", alert, alert[0] ? "\n" : "");
    free(alert);
    print_view(model, choices);
    if (adds_views && model->snapshot.has_spans) {
        struct choices regions = *choices;
        regions.view = TOP_REGIONS;
        print_view(model, &regions);
    }
    if (adds_views && model->snapshot.has_waits) {
        struct choices threads = *choices;
        threads.view = TOP_THREADS;
        print_view(model, &threads);
    }
    fflush(stdout);
}

static bool is_over(const struct feed *feed)
{
    bool stays_away = feed->state == FEED_CONNECTING && feed->connection < 0 &&
                      clock_now() - feed->last_event_ns >= LONGEST_ABSENCE_NS;
    return feed->state >= FEED_ENDED || stays_away ||
           (feed->kind == FEED_FILE && feed_is_between_recordings(feed));
}

/* Returns whether there can be more. */
static bool read_until(struct model *model, uint64_t due_ns)
{
    for (;;) {
        while (!model_read(model, false)) {
            if (model->feed.kind != FEED_FILE && clock_now() >= due_ns) {
                return true;
            }
        }
        uint64_t now_ns = clock_now();
        if (is_over(&model->feed) || now_ns >= due_ns) {
            return !is_over(&model->feed);
        }
        uint64_t left_ns = due_ns - now_ns;
        struct timespec pause =
            timespec_of_ns(left_ns < READ_INTERVAL_NS ? left_ns : READ_INTERVAL_NS);
        nanosleep(&pause, NULL);
    }
}

static const char *why_nothing_is_shown(const struct feed *feed)
{
    if (feed->problem.text[0]) {
        return feed->problem.text;
    }
    if (metric_is_of_heap(feed->invocation->metric) && !feed_is_filtered(feed)) {
        return "the heap was not sampled; record with 'prof record --heap' or PROF_HEAP";
    }
    return feed_is_filtered(feed)
               ? "nothing in the log passes the filters; 'prof info' lists its recordings"
               : "the log holds no recording";
}

int plain_run(struct model *model, struct choices *choices, const struct display_options *options)
{
    bool goes_on = true;
    for (unsigned long shown = 0; goes_on && !ferror(stdout); shown++) {
        goes_on = read_until(model, clock_now() + options->interval_ns);
        if (model->feed.state == FEED_FAILED || (!goes_on && !model->aggregate.last_ns)) {
            return fail_with("%s", why_nothing_is_shown(&model->feed));
        }
        /* Of a log that is whole already, the whole is wanted. */
        choices->is_cumulative |= shown == 0 && !goes_on && !options->has_chosen_time;
        print_snapshot(model, choices, !options->has_chosen_view);
        goes_on &= shown + 1 != options->count;
    }
    return STATUS_DONE;
}
