/* prof report --slowest: single passes through regions, and where their time went. */
#include "base/compare.h"
#include "cli/passes.h"
#include "command/input.h"
#include "command/message.h"
#include "export/history.h"
#include "live/describe.h"
#include "text/inert.h"
#include "text/json.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PARTS_SHOWN = 5, FRAMES_SHOWN = 5 };

/* The time of one pass in one stack and state. */
struct part {
    uint32_t node;
    uint32_t wait;
    /* Not part of the key. */
    uint64_t ns;
    const struct moment *longest;
};

struct slow_pass {
    struct pass_key key;
    const struct history_pass *pass;
    struct table parts;
};

struct findings {
    struct history history;
    struct table passes; /* of struct slow_pass, the slowest first */
    const struct pass_options *options;
    uint64_t shortest_ns; /* that is asked for */
};

static int by_length(const void *left, const void *right)
{
    const struct history_pass *a = left;
    const struct history_pass *b = right;
    return then_by(COMPARE(b->span.length_ns, a->span.length_ns), COMPARE(a->end_ns, b->end_ns));
}

static int by_time(const void *left, const void *right)
{
    const struct part *a = *(void *const *)left;
    const struct part *b = *(void *const *)right;
    return then_by(COMPARE(b->ns, a->ns), COMPARE(a->node, b->node));
}

static const struct history_thread *thread_at(const struct findings *findings, uint32_t number)
{
    return findings->history.threads.rows[number];
}

static void choose_passes(struct findings *findings, const struct invocation *invocation)
{
    struct history *history = &findings->history;
    if (history->pass_count) {
        qsort(history->passes, history->pass_count, sizeof *history->passes, by_length);
    }
    for (size_t i = 0; i < history->pass_count && findings->passes.count < findings->options->limit;
         i++) {
        const struct history_pass *pass = &history->passes[i];
        struct pass_key key = {thread_at(findings, pass->thread)->key.process_key, pass->span.id};
        if (pass->span.length_ns >= findings->shortest_ns &&
            input_names_region(invocation, history_pass_name(pass))) {
            struct slow_pass *slow = table_row(&findings->passes, &key, sizeof key, sizeof *slow);
            slow->pass = slow->pass ? slow->pass : pass;
        }
    }
}

/* A sample stands for the time before it. */
static uint64_t overlap_ns(const struct moment *moment, int64_t from_ns, int64_t to_ns)
{
    int64_t start_ns = moment->time_ns - (moment->is_waiting ? 0 : (int64_t)moment->ns);
    int64_t end_ns = start_ns + (int64_t)moment->ns;
    start_ns = start_ns > from_ns ? start_ns : from_ns;
    end_ns = end_ns < to_ns ? end_ns : to_ns;
    return end_ns > start_ns ? (uint64_t)(end_ns - start_ns) : 0;
}

static void add_part(struct table *parts, const struct moment *moment, uint64_t ns)
{
    if (ns) {
        struct part key = {.node = moment->node, .wait = moment->wait};
        struct part *part = table_row(parts, &key, offsetof(struct part, ns), sizeof key);
        part->ns += ns;
        part->longest = part->longest && part->longest->ns >= moment->ns ? part->longest : moment;
    }
}

/* Waits are clipped to their pass, as --slower-than clips them. */
static void gather_parts(struct findings *findings)
{
    const struct history *history = &findings->history;
    for (size_t i = 0; i < history->inclusion_count; i++) {
        const struct inclusion *inclusion = &history->inclusions[i];
        struct slow_pass *slow = table_find(&findings->passes, &inclusion->key, sizeof slow->key);
        const struct moment *moment = &history->moments[inclusion->moment];
        if (slow) {
            add_part(&slow->parts, moment,
                     moment->is_waiting
                         ? overlap_ns(moment, slow->pass->span.start_ns, slow->pass->end_ns)
                         : moment->ns);
        }
    }
}

struct holder {
    const struct history_thread *thread; /* NULL if the log has nothing of it */
    uint32_t node;                       /* where it mostly was meanwhile; or 0 */
};

static struct holder find_holder(const struct findings *findings, const struct slow_pass *slow,
                                 const struct part *part, uint32_t tid)
{
    struct holder holder = {0};
    for (uint32_t i = 0; i < findings->history.threads.count; i++) {
        const struct history_thread *thread = thread_at(findings, i);
        if (tid && thread->info->tid == tid && thread->key.process_key == slow->key.process_key) {
            holder.thread = thread;
        }
    }
    struct table parts = {0};
    const struct moment *wait = part->longest;
    for (size_t i = 0; holder.thread && i < findings->history.count; i++) {
        const struct moment *moment = &findings->history.moments[i];
        if (moment->thread == row_number(holder.thread)) {
            add_part(&parts, moment,
                     overlap_ns(moment, wait->time_ns, wait->time_ns + (int64_t)wait->ns));
        }
    }
    void **sorted = table_sorted(&parts, by_time);
    holder.node = parts.count ? ((const struct part *)sorted[0])->node : 0;
    pool_free(sorted);
    table_clear(&parts);
    return holder;
}

static const struct prof_function *function_at(const struct findings *findings, uint32_t node)
{
    const struct stack_tree *tree = &findings->history.tree;
    return table_pointer(&tree->places, stack_tree_node(tree, node).place);
}

static uint32_t caller_of(const struct findings *findings, uint32_t node)
{
    return stack_tree_node(&findings->history.tree, node).parent;
}

/* The system's frames are left out at both ends, but for the one that the program called. */
static void print_stack(FILE *out, const struct findings *findings, uint32_t node)
{
    uint32_t own = node;
    uint32_t called = node;
    for (; own && is_system_code(function_at(findings, own)); own = caller_of(findings, own)) {
        called = own;
    }
    node = own ? called : node;
    for (size_t shown = 0; node && shown < FRAMES_SHOWN; node = caller_of(findings, node)) {
        if (shown == 0 || !own || !is_system_code(function_at(findings, node))) {
            fputs(shown++ ? " < " : "", out);
            print_function_name(out, function_at(findings, node),
                                findings->options->has_full_names);
        }
    }
}

static void print_part(FILE *out, const struct findings *findings, const struct slow_pass *slow,
                       const struct part *part)
{
    const struct history_wait *wait = findings->history.waits.rows[part->wait];
    fprintf(out, "  %9s  %s in ", duration_text(part->ns).text,
            wait->state ? prof_event_code_text(PROF_EVENT_WAIT, wait->state) : "running");
    print_stack(out, findings, part->node);
    if (wait->state == PROF_WAIT_ON_MUTEX) {
        struct holder holder = find_holder(findings, slow, part, wait->holder_tid);
        fputs("\n             held by ", out);
        describe_holder(out, &(struct thread_state){.holder_tid = wait->holder_tid},
                        holder.thread ? holder.thread->info : NULL);
        fputs(holder.node ? " in " : "", out);
        print_stack(out, findings, holder.node);
    }
    fputc('\n', out);
}

static void print_pass(FILE *out, const struct findings *findings, const struct slow_pass *slow)
{
    const struct prof_span *span = &slow->pass->span;
    fprintf(out, "%s from %s  ",
            least_duration_text(span->length_ns, span->began_earlier || span->is_unfinished).text,
            clock_text(span->start_ns).text);
    describe_thread(out, thread_at(findings, slow->pass->thread)->info);
    describe_tags(out, slow->pass->tags);
    fprintf(out, "%s%s\n", span->began_earlier ? "; began earlier" : "",
            span->is_unfinished ? "; unfinished" : "");
    void **parts = table_sorted(&slow->parts, by_time);
    uint64_t rest_ns = 0;
    for (size_t i = 0; i < slow->parts.count; i++) {
        if (i < PARTS_SHOWN) {
            print_part(out, findings, slow, parts[i]);
        } else {
            rest_ns += ((const struct part *)parts[i])->ns;
        }
    }
    if (rest_ns) {
        fprintf(out, "  %9s  elsewhere\n", duration_text(rest_ns).text);
    }
}

static void write_stack(struct json *json, const struct findings *findings, uint32_t node)
{
    json_open(json, "stack", '[');
    for (; node; node = caller_of(findings, node)) {
        json_text(json, NULL, function_at(findings, node)->name);
    }
    json_close(json, ']');
}

static void write_part(struct json *json, const struct findings *findings,
                       const struct slow_pass *slow, const struct part *part)
{
    static const char *const states[] = {
        "running", [PROF_WAIT_BLOCKED] = "blocked", [PROF_WAIT_FOR_CPU] = "runnable",
        [PROF_WAIT_ON_MUTEX] = "mutex"};
    const struct history_wait *wait = findings->history.waits.rows[part->wait];
    json_open(json, NULL, '{');
    json_number(json, "ns", part->ns);
    json_text(json, "state", states[wait->state <= PROF_WAIT_ON_MUTEX ? wait->state : 1]);
    write_stack(json, findings, part->node);
    if (wait->state == PROF_WAIT_ON_MUTEX) {
        struct holder holder = find_holder(findings, slow, part, wait->holder_tid);
        json_number(json, "lock_address", wait->lock_address);
        json_number(json, "holder_tid", wait->holder_tid);
        if (holder.thread) {
            json_open(json, "holder", '{');
            json_text(json, "thread", holder.thread->info->name);
            write_stack(json, findings, holder.node);
            json_close(json, '}');
        }
    }
    json_close(json, '}');
}

static void write_pass(struct json *json, const struct findings *findings,
                       const struct slow_pass *slow)
{
    const struct history_pass *pass = slow->pass;
    const struct prof_thread_info *thread = thread_at(findings, pass->thread)->info;
    json_open(json, NULL, '{');
    json_text(json, "name", history_pass_name(pass));
    json_signed(json, "start_ns", pass->span.start_ns);
    json_number(json, "duration_ns", pass->span.length_ns);
    json_boolean(json, "began_earlier", pass->span.began_earlier);
    json_boolean(json, "unfinished", pass->span.is_unfinished);
    describe_origin_in_json(json, thread, pass->tags);
    void **parts = table_sorted(&slow->parts, by_time);
    JSON_ARRAY(json, "parts", i, slow->parts.count, write_part(json, findings, slow, parts[i]));
    json_close(json, '}');
}

static void warn_of_gaps(const struct findings *findings, const struct invocation *invocation,
                         const struct region_table *regions)
{
    const struct table *passes = &findings->passes;
    uint64_t shortest_ns =
        passes->count == findings->options->limit
            ? ((const struct slow_pass *)passes->rows[passes->count - 1])->pass->span.length_ns
            : findings->shortest_ns;
    uint64_t counted = 0;
    uint64_t kept = 0;
    for (uint32_t i = 0; i < regions->rows.count; i++) {
        const struct region_row *row = regions->rows.rows[i];
        if (input_names_region(invocation, row->name)) {
            counted += row->counted.count;
            kept += row->kept.count;
        }
    }
    if (shortest_ns < regions->threshold_ns && kept < counted) {
        warn_user("passes shorter than %s were kept only where they were sampled; record with a "
                  "lower --span-threshold to see the slowest of those",
                  duration_text(regions->threshold_ns).text);
    }
    if (regions->dropped && shortest_ns <= regions->longest_dropped_ns) {
        warn_user("%" PRIu64 " passes of up to %s came too fast to be kept singly",
                  regions->dropped, duration_text(regions->longest_dropped_ns).text);
    }
}

int slowest_report(FILE *out, const struct invocation *invocation, prof_reader *reader,
                   const struct pass_options *options)
{
    struct region_table regions = {0};
    struct export_source source = {reader, .metric = invocation->metric, .regions = &regions,
                                   .wants_inclusions = true};
    struct findings findings = {.options = options};
    int error = history_load(&findings.history, &source, place_by_function,
                             invocation->metric == METRIC_WALL);
    progress_clear();
    names_tell_apart(reader);
    int status = error < 0 ? fail_reading() : input_require_spans(reader);
    if (status != STATUS_DONE) {
        return status;
    }
    if (!input_slower_than(invocation, &findings.shortest_ns)) {
        findings.shortest_ns = 0;
    }
    choose_passes(&findings, invocation);
    gather_parts(&findings);
    warn_of_gaps(&findings, invocation, &regions);
    if (options->is_json) {
        struct json json = {.out = out};
        json_open(&json, NULL, '{');
        JSON_ARRAY(&json, "slowest", i, findings.passes.count,
                   write_pass(&json, &findings, findings.passes.rows[i]));
        json_close(&json, '}');
        return STATUS_DONE;
    }
    fputs(findings.passes.count ? ""
                                : "No such pass was kept singly; --regions shows what there was.\n",
          out);
    for (uint32_t i = 0; i < findings.passes.count && !ferror(out); i++) {
        fputs(i ? "\n" : "", out);
        print_pass(out, &findings, findings.passes.rows[i]);
    }
    return STATUS_DONE;
}
