#include "collector/viewers.h"

#include "collector/collector.h"
#include "collector/requests.h"

/* When every place is taken, a viewer that has not caught up for this long gives up its own. */
#define FROZEN_NS (250 * NS_PER_MS)

/* A viewer that shuts down its sending side asks for an orderly end. */
enum { LEAVING_EVENTS = POLLRDHUP | POLLHUP | POLLERR | POLLNVAL };

static void remove_viewer(struct viewers *viewers, struct viewer *viewer, enum end_reason reason)
{
    request_stop(viewer->recording, reason, true);
    recording_destroy(viewer->recording);
    *viewer = viewers->list[--viewers->count];
    recorder_announce_change();
}

static void remove_longest_frozen(struct viewers *viewers)
{
    struct viewer *longest = &viewers->list[0];
    for (size_t i = 1; i < viewers->count; i++) {
        if (viewers->list[i].output->caught_up_ns < longest->output->caught_up_ns) {
            longest = &viewers->list[i];
        }
    }
    if (clock_now() - longest->output->caught_up_ns >= FROZEN_NS) {
        remove_viewer(viewers, longest, END_STOPPED);
    }
}

void viewers_add(struct viewers *viewers, struct own_fd connection,
                 const struct prof_options *options)
{
    if (viewers->count == MAX_VIEWERS) {
        remove_longest_frozen(viewers);
    }
    if (viewers->count == MAX_VIEWERS) {
        own_fd_close(&connection);
        return;
    }
    struct viewer_output *output = viewer_output_open(connection);
    struct recording *recording =
        output && collector_start() == 0 ? recording_create(options, -1) : NULL;
    if (recording) {
        recording->is_being_stopped = true; /* so that no call of the host's can find it */
        recording_attach(recording, options->name, &output->output);
        /* Counted first, so that an exit meanwhile waits for this thread to end the recording. */
        viewers->list[viewers->count++] = (struct viewer){output, recording, false};
        request_begin(recording);
    } else if (output) {
        output->output.kind->close(&output->output, 0);
    }
}

void viewers_remove_departed(struct viewers *viewers)
{
    for (size_t i = viewers->count; i > 0; i--) {
        if (viewers->list[i - 1].has_left) {
            remove_viewer(viewers, &viewers->list[i - 1], END_STOPPED);
        }
    }
}

void viewers_remove_all(struct viewers *viewers, enum end_reason reason)
{
    while (viewers->count) {
        remove_viewer(viewers, &viewers->list[0], reason);
    }
}

void viewers_prepare_poll(const struct viewers *viewers, struct pollfd *entries)
{
    for (size_t i = 0; i < viewers->count; i++) {
        struct viewer_output *output = viewers->list[i].output;
        entries[i] = (struct pollfd){
            .fd = output->destination.fd.number,
            .events = ring_used(&output->output.queue) ? POLLRDHUP | POLLOUT : POLLRDHUP,
        };
    }
}

bool viewers_pump(struct viewers *viewers, const struct pollfd *polled)
{
    bool has_any_left = false;
    for (size_t i = 0; i < viewers->count; i++) {
        struct viewer *viewer = &viewers->list[i];
        viewer->has_left =
            polled[i].revents & LEAVING_EVENTS || !viewer_output_pump(viewer->output);
        has_any_left |= viewer->has_left;
    }
    return has_any_left;
}

bool connection_has_hung_up(const struct own_fd *connection)
{
    struct pollfd entry = {.fd = connection->number};
    return own_poll(&entry, 1, 0) > 0;
}
