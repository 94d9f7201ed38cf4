#include "collector/listener.h"

#include "base/failure.h"
#include "base/memory.h"
#include "base/own_thread.h"
#include "collector/collector.h"
#include "collector/discovery.h"
#include "collector/viewers.h"
#include "writer/listening_socket.h"

#include <errno.h>
#include <stdio.h>

/* No descriptor is shared with the thread, so it finds new data and a request to stop by looking.
 */
#define PUMP_INTERVAL_NS (20 * NS_PER_MS)
#define IDLE_INTERVAL_NS (100 * NS_PER_MS)

struct listener {
    struct listener *next;
    uint64_t handle;
    struct prof_options options;
    char name[PROF_MAX_NAME + 2];

    /* Guarded by the recorder's lock. */
    unsigned users;             /* the handle, the thread and those who wait; the last frees it */
    enum end_reason end_reason; /* 0 until it is told to stop */
    struct opening *opening;    /* NULL once the thread has answered */
    bool is_being_stopped;      /* by the host, so it cannot be found again */

    /* The thread's. */
    struct listening_socket socket;
    struct viewers viewers;
    bool cannot_accept;
};

/* The socket must be made by the thread whose table holds it. */
struct opening {
    const char *path;
    int result;
    char failure[FAILURE_TEXT_SIZE];
};

/* It stays listed to the last, so that an exit waits for its viewers even while it is being
 * stopped. */
static void release(struct listener *listener)
{
    if (--listener->users > 0) {
        return;
    }
    struct listener **link = &collector.listeners;
    while (*link && *link != listener) {
        link = &(*link)->next;
    }
    if (*link) {
        *link = listener->next;
    }
    memory_free(listener, sizeof *listener);
}

static void accept_viewer(struct listener *listener)
{
    struct own_fd connection = listening_socket_accept(&listener->socket);
    if (connection.number < 0) {
        listener->cannot_accept = errno != EACCES && errno != EAGAIN && errno != ECONNABORTED;
        return;
    }
    if (connection_has_hung_up(&connection)) {
        own_fd_close(&connection);
        return;
    }
    recorder_lock();
    if (listener->end_reason) {
        own_fd_close(&connection);
    } else {
        viewers_add(&listener->viewers, connection, &listener->options);
    }
    recorder_unlock();
}

static void serve_for_a_moment(struct listener *listener)
{
    struct viewers *viewers = &listener->viewers;
    /* After a failure the socket sits out one round, or it would keep this thread spinning. */
    struct pollfd entries[1 + MAX_VIEWERS] = {
        {.fd = listener->cannot_accept ? -1 : listener->socket.fd.number, .events = POLLIN}};
    listener->cannot_accept = false;
    viewers_prepare_poll(viewers, entries + 1);
    own_poll(entries, 1 + viewers->count, viewers->count ? PUMP_INTERVAL_NS : IDLE_INTERVAL_NS);
    if (viewers_pump(viewers, entries + 1)) {
        recorder_lock();
        viewers_remove_departed(viewers);
        recorder_unlock();
    }
    if (entries[0].revents) {
        accept_viewer(listener);
    }
    own_thread_report_cpu();
}

static void serve(struct listener *listener)
{
    while (!listener->end_reason) {
        if (discovery_is_host_gone()) {
            own_threads_exit_for_host();
        }
        recorder_unlock();
        serve_for_a_moment(listener);
        recorder_lock();
    }
    viewers_remove_all(&listener->viewers, listener->end_reason);
    own_fd_close(&listener->socket.fd);
    collector_stand_down();
}

static void run_listener(void *argument, struct own_fd no_fd)
{
    (void)no_fd;
    struct listener *listener = argument;
    struct opening *opening = listener->opening;
    int result = listening_socket_open(&listener->socket, opening->path);
    opening->result = result;
    snprintf(opening->failure, sizeof opening->failure, "%s", failure_text());
    recorder_lock();
    listener->opening = NULL;
    recorder_announce_change();
    if (result == 0) {
        serve(listener);
    }
    release(listener);
    recorder_unlock();
}

static int start_thread(struct listener *listener, const char *path)
{
    struct opening opening = {.path = path};
    listener->opening = &opening;
    int result = own_thread_start("prof-listener", -1, run_listener, listener);
    if (result != 0) {
        listener->opening = NULL;
        return failure(-result, "the thread that listens cannot be started: %s",
                       errno_text(-result));
    }
    listener->users++;
    while (listener->opening) {
        recorder_await_change();
    }
    return opening.result ? failure(-opening.result, "%s", opening.failure) : 0;
}

int listener_create(const char *path, const struct prof_options *options, prof_recording **out)
{
    struct listener *listener = memory_alloc(sizeof *listener);
    if (!listener) {
        return failure(ENOMEM, "there is no memory to listen");
    }
    snprintf(listener->name, sizeof listener->name, "%s", options->name ? options->name : "");
    listener->options = *options;
    listener->options.name = listener->name;
    listener->options.flags |= PROF_WALL;
    listener->users = 1;
    int result = collector_stand_by();
    if (result == 0 && (result = start_thread(listener, path)) != 0) {
        collector_stand_down();
    }
    if (result != 0) {
        release(listener);
        return result;
    }
    listener->handle = recordings_new_handle();
    listener->next = collector.listeners;
    collector.listeners = listener;
    *out = (prof_recording *)(uintptr_t)listener->handle;
    return 0;
}

bool listener_has_socket_file(const struct stat *status)
{
    recorder_lock();
    const struct listener *each = collector.listeners;
    while (each &&
           (each->socket.device != status->st_dev || each->socket.inode != status->st_ino)) {
        each = each->next;
    }
    recorder_unlock();
    return each != NULL;
}

static struct listener *find(const prof_recording *handle)
{
    struct listener *each = collector.listeners;
    while (each && (each->handle != (uintptr_t)handle || each->is_being_stopped)) {
        each = each->next;
    }
    return each;
}

bool listener_has_handle(const prof_recording *handle)
{
    return find(handle) != NULL;
}

/* The thread ends when it next looks, and nobody has to wait for that. */
static void shut(struct listener *listener, enum end_reason reason)
{
    if (!listener->end_reason) {
        listener->end_reason = reason;
        listening_socket_unlink(&listener->socket);
    }
    while (listener->viewers.count) {
        recorder_await_change();
    }
}

bool listener_stop(const prof_recording *handle, enum end_reason reason)
{
    struct listener *listener = find(handle);
    if (!listener) {
        return false;
    }
    listener->is_being_stopped = true;
    shut(listener, reason);
    release(listener);
    return true;
}

void listeners_exit(void)
{
    struct listener *listener = collector.listeners;
    while (listener) {
        if (listener->end_reason && !listener->viewers.count) {
            listener = listener->next;
            continue;
        }
        listener->users++;
        shut(listener, END_EXIT);
        release(listener);
        listener = collector.listeners; /* the list may have changed meanwhile */
    }
}
