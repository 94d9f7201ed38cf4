#include "live/feed.h"

#include "base/clock.h"
#include "command/input.h"
#include "command/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define RETRY_INTERVAL_NS (200 * NS_PER_MS)

static void keep_warning(void *argument, const char *message)
{
    struct feed *feed = argument;
    snprintf(feed->warning, sizeof feed->warning, "%s", message);
}

static void set_problem(struct feed *feed, const char *text)
{
    snprintf(feed->problem.text, sizeof feed->problem.text, "%s", text);
}

static void fail(struct feed *feed)
{
    feed->state = FEED_FAILED;
    set_problem(feed, prof_reader_last_error());
}

static int open_reader(struct feed *feed)
{
    feed->open_recordings = 0;
    feed->warning[0] = '\0';
    unsigned flags = PROF_READ_WAITS | PROF_READ_SPANS | PROF_READ_FOLLOW | PROF_READ_NAMES;
    int status = input_new(feed->invocation, flags, &feed->reader);
    if (status == STATUS_DONE) {
        prof_reader_on_warning(feed->reader, keep_warning, feed);
    }
    return status;
}

static void disconnect(struct feed *feed)
{
    if (feed->connection >= 0) {
        close(feed->connection);
    }
    feed->connection = -1;
    feed->state = FEED_CONNECTING;
    feed->retry_at_ns = clock_now() + RETRY_INTERVAL_NS;
}

/* The reader gets the connection only once it has a byte, since an empty log is an error. */
static void go_on_connecting(struct feed *feed)
{
    if (feed->connection < 0 && clock_now() >= feed->retry_at_ns) {
        feed->connection = target_connect(feed->source, &feed->problem);
        feed->retry_at_ns = clock_now() + RETRY_INTERVAL_NS;
    }
    if (feed->connection == -ESRCH) {
        feed->state = FEED_ENDED;
    }
    if (feed->connection < 0) {
        return;
    }
    char byte;
    ssize_t size = recv(feed->connection, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
        set_problem(feed, "the process has not answered yet");
    } else if (size <= 0) {
        set_problem(feed, target_refusal);
        disconnect(feed);
    } else if (prof_reader_add_fd(feed->reader, feed->connection, feed->source) < 0) {
        fail(feed);
    } else {
        feed->state = FEED_FLOWING;
    }
}

/* `prof record` renames the old log and begins another. A file that a run rewrites in place
 * shrinks. */
static bool is_another_file(struct feed *feed)
{
    struct stat status;
    if (stat(feed->source, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    bool is_another = feed->inode && (status.st_ino != feed->inode || status.st_size < feed->size);
    feed->inode = status.st_ino;
    feed->size = status.st_size;
    return is_another;
}

int feed_open(struct feed *feed, const struct invocation *invocation)
{
    const char *source = invocation->operands[0];
    *feed = (struct feed){
        .source = source, .invocation = invocation, .connection = -1, .last_event_ns = clock_now()};
    int opened = open_reader(feed);
    if (opened != STATUS_DONE) {
        return opened;
    }
    if (target_is_live(source)) {
        feed->kind = FEED_PROCESS;
        feed->connection = target_connect_or_sample(source, &feed->problem);
        return feed->connection < 0 ? fail_with("%s", feed->problem.text) : STATUS_DONE;
    }
    struct stat status;
    int result = strcmp(source, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(source, &status);
    bool is_stored = result == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
    feed->kind = is_stored ? FEED_FILE : FEED_PIPE;
    feed->state = FEED_FLOWING;
    is_another_file(feed);
    return input_add(feed->reader, source);
}

void feed_close(struct feed *feed)
{
    prof_reader_close(feed->reader);
    feed->reader = NULL;
    disconnect(feed);
}

void feed_restart(struct feed *feed)
{
    feed_close(feed);
    feed->needs_restart = false;
    if (open_reader(feed) != STATUS_DONE) {
        fail(feed);
    } else if (feed->kind == FEED_FILE) {
        feed->state = FEED_FLOWING;
        if (prof_reader_add_path(feed->reader, feed->source) < 0) {
            fail(feed);
        }
    }
}

static void handle_end(struct feed *feed, int result)
{
    if (feed->kind == FEED_PROCESS) {
        set_problem(feed, result < 0 ? prof_reader_last_error() : "the connection has ended");
        disconnect(feed);
        feed->needs_restart = result < 0;
    } else if (result < 0) {
        fail(feed);
    } else {
        feed->state = FEED_ENDED;
    }
}

static const struct prof_event *take_event(struct feed *feed, const struct prof_event *event)
{
    if (event->type == PROF_EVENT_BEGIN) {
        feed->open_recordings++;
    } else if (event->type == PROF_EVENT_END && feed->open_recordings) {
        feed->open_recordings--;
    }
    feed->last_event_ns = clock_now();
    return event;
}

const struct prof_event *feed_next(struct feed *feed)
{
    if (feed->state == FEED_CONNECTING && !feed->needs_restart) {
        go_on_connecting(feed);
    }
    if (feed->state == FEED_FLOWING && !feed->needs_restart) {
        const struct prof_event *event;
        int result = prof_reader_next(feed->reader, &event);
        if (result == PROF_NEXT_EVENT) {
            return take_event(feed, event);
        }
        if (result != PROF_NEXT_AGAIN) {
            handle_end(feed, result);
        }
    }
    if (feed->kind == FEED_FILE && is_another_file(feed)) {
        feed->needs_restart = true;
    }
    return NULL;
}

bool feed_is_filtered(const struct feed *feed)
{
    return feed->invocation->filter_count > 0;
}

bool feed_is_between_recordings(const struct feed *feed)
{
    if (feed->open_recordings || !feed->reader) {
        return false;
    }
    const struct prof_reader_summary *summary = prof_reader_summarize(feed->reader);
    return summary->recordings ||
           ((feed_is_filtered(feed) || metric_is_of_heap(feed->invocation->metric)) &&
            summary->bytes);
}
