#include "waits.h"

#include "support/log_reading.h"
#include "support/test.h"
#include "support/work.h"

#include <fnmatch.h>
#include <math.h>
#include <prof/prof.h>
#include <unistd.h>

enum { ROUNDING_NS = 5000 };

static double seconds_of(double ns)
{
    return ns / 1e9;
}

static void add_wait(struct answer *answer, const struct prof_event *event)
{
    require(event->code >= PROF_WAIT_BLOCKED && event->code <= PROF_WAIT_ON_MUTEX);
    answer->in_state[event->code] += seconds_of((double)event->wait_ns);
    answer->oldest_wait = fmax(answer->oldest_wait, seconds_of((double)event->age_ns));
    answer->waits++;
    answer->early_waits +=
        event->time_ns - (int64_t)event->wait_ns < event->recording->start_ns - ROUNDING_NS;
    if (event->holder_tid) {
        answer->holder_tid = event->holder_tid;
        answer->lock_address = event->lock_address;
    }
}

static void add_event(struct answer *answer, const struct prof_event *event)
{
    answer->elapsed += seconds_of((double)event->weight_ns);
    answer->cpu += seconds_of((double)event->cpu_ns);
    if (event->type == PROF_EVENT_WAIT) {
        add_wait(answer, event);
    } else if (event->type == PROF_EVENT_LOSS && event->code < PROF_LOSS_NOT_COVERED) {
        answer->lost += seconds_of((double)event->weight_ns);
    } else if (event->type == PROF_EVENT_SAMPLE) {
        int64_t gap_ns = answer->last_sample_ns ? event->time_ns - answer->last_sample_ns : 0;
        answer->longest_gap = fmax(answer->longest_gap, seconds_of((double)gap_ns));
        answer->last_sample_ns = event->time_ns;
    }
}

struct answer ask(struct question question)
{
    const char *filters[] = {
        [PROF_FILTER_RECORDING] = question.recording, [PROF_FILTER_THREAD] = question.thread,
        [PROF_FILTER_REGION] = question.region,       [PROF_FILTER_LABEL] = question.label,
        [PROF_FILTER_FROM] = question.from,           [PROF_FILTER_TO] = question.to,
    };
    prof_reader *reader;
    require(prof_reader_open(question.log, PROF_READ_WALL, &reader) == 0);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        require(!filters[i] || prof_reader_filter(reader, (enum prof_filter)i, filters[i]) == 0);
    }
    struct answer answer = {0};
    const struct prof_event *event;
    int result;
    while ((result = prof_reader_next(reader, &event)) == PROF_NEXT_EVENT) {
        if (event->weight_ns &&
            (!question.stack || fnmatch(question.stack, stack_text(event->stack), 0) == 0)) {
            add_event(&answer, event);
        }
    }
    const struct prof_recording_info *first = prof_reader_recording(reader, 0);
    require(result == PROF_NEXT_END && first);
    answer.length = seconds_of((double)(first->end_ns - first->start_ns));
    answer.end_reason = first->end_reason;
    answer.summary = *prof_reader_summarize(reader);
    prof_reader_close(reader);
    return answer;
}

int enable_wall(const char *path, unsigned more_flags)
{
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = PROF_WALL | more_flags;
    int fd = create_log(path);
    assert_int_equal(prof_enable(fd, &options), 0);
    return fd;
}

void disable_and_close(int fd)
{
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
}
