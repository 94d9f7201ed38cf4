#include "live/describe.h"

#include "text/inert.h"

#include <inttypes.h>

void describe_thread(FILE *out, const struct prof_thread_info *thread)
{
    inert_print(out, thread->name[0] ? thread->name : "thread");
    fprintf(out, " (%" PRIu32 ")", thread->tid);
}

void describe_holder(FILE *out, const struct thread_state *state,
                     const struct prof_thread_info *holder)
{
    if (holder) {
        describe_thread(out, holder);
    } else if (state->holder_tid) {
        fprintf(out, "thread %" PRIu32, state->holder_tid);
    } else {
        fputs("an unknown thread", out);
    }
}

void describe_regions(FILE *out, const struct prof_tags *tags)
{
    for (uint32_t i = 0; i < tags->region_count; i++) {
        fputs(i ? " > " : "", out);
        inert_print(out, tags->regions[i]);
    }
}

void describe_tags(FILE *out, const struct prof_tags *tags)
{
    fputs(tags->region_count ? ", region " : "", out);
    describe_regions(out, tags);
    for (uint32_t i = 0; i < tags->label_count; i++) {
        fputs(", ", out);
        inert_print(out, tags->labels[i].key);
        fputc('=', out);
        inert_print(out, tags->labels[i].value);
    }
}

void describe_origin_in_json(struct json *json, const struct prof_thread_info *thread,
                             const struct prof_tags *tags)
{
    json_number(json, "pid", thread->pid);
    json_number(json, "tid", thread->tid);
    json_text(json, "thread", thread->name);
    JSON_ARRAY(json, "regions", i, tags->region_count, json_text(json, NULL, tags->regions[i]));
    json_open(json, "labels", '{');
    for (uint32_t i = 0; i < tags->label_count; i++) {
        json_text(json, tags->labels[i].key, tags->labels[i].value);
    }
    json_close(json, '}');
}

struct short_text state_length_text(const struct thread_state *state)
{
    return least_duration_text((uint64_t)(state->end_ns - state->start_ns), state->began_unseen);
}
