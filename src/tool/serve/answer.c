#include "serve/answer.h"

#include "base/hash.h"
#include "base/pool.h"
#include "base/units.h"
#include "command/input.h"
#include "command/message.h"
#include "export/formats.h"
#include "serve/window.h"
#include "text/inert.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROFILES_AT_ONCE = 8, MAX_WARNINGS = 100 };

/* A request only ever chooses a row of this table and a number, so it cannot name a file. */
static const struct route {
    const char *path;
    const struct export_format *format;
    enum metric metric;
    unsigned live_seconds; /* these two are defaults */
    unsigned directory_seconds;
} routes[] = {
    {"/", &html_format, METRIC_CPU, 5, 60},
    {"/debug/pprof/profile", &pprof_format, METRIC_CPU, 30, 30},
    {"/debug/pprof/wall", &pprof_format, METRIC_WALL, 30, 30},
    {"/debug/pprof/heap", &pprof_format, METRIC_LIVE, 1, 30},
    {"/debug/pprof/allocs", &pprof_format, METRIC_ALLOCATED, 30, 30},
};

struct answer answer_error(unsigned status, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct answer answer = {.status = status, .content_type = "text/plain; charset=utf-8"};
    FILE *body = open_memstream(&answer.body, &answer.size);
    if (body) {
        inert_print(body, text);
        fputc('\n', body);
        fclose(body);
    }
    return answer;
}

/* Every scrape would repeat what the last one found. */
static void warn_once(void *unused, const char *message)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t said[MAX_WARNINGS]; /* their hashes, and then zeros */
    (void)unused;
    uint64_t hash = hash_bytes(0, message, strlen(message));
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < MAX_WARNINGS && said[i] != hash; i++) {
        if (said[i] == 0) {
            said[i] = hash;
            warn_user("%s", message);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

static int add_window(prof_reader *reader, const struct service *service,
                      const struct window *window)
{
    prof_reader_on_warning(reader, warn_once, NULL);
    if (!service->is_directory) {
        return prof_reader_add_memory(reader, window->log, window->log_size, service->target);
    }
    int error = prof_reader_filter_time(reader, window->from_ns, window->to_ns);
    return error < 0 ? error : prof_reader_add_path(reader, service->target);
}

/* One request's work. */
struct job {
    const struct service *service;
    const struct route *route;
    struct window window;
    FILE *body;
    const char *problem; /* or NULL */
};

static void write_profile(void *argument)
{
    struct job *job = argument;
    const struct service *service = job->service;
    const struct route *route = job->route;
    struct window *window = &job->window;
    if (!(service->is_directory ? window_of_directory : window_of_process)(window,
                                                                           service->target)) {
        job->problem = window->problem;
        return;
    }
    struct export_source source = {
        .metric = route->metric,
        .from_ns = window->from_ns,
        .to_ns = window->to_ns,
        .filters = service->invocation->filter_text,
        .prefers_cpu = !service->is_directory, /* a viewer gets waits without asking for them */
        .with_source = route->format == &html_format && service->source_directory,
        .source_directory = service->source_directory,
        .caveats = window->caveats,
    };
    unsigned flags = PROF_READ_NAMES | route->format->read_flags |
                     metrics[route->metric].read_flag | (source.with_source ? PROF_READ_LINES : 0);
    if (input_new_in_pool(service->invocation, flags, &source.reader) != STATUS_DONE ||
        add_window(source.reader, service, window) < 0 ||
        route->format->write(job->body, &source) < 0) {
        job->problem = prof_reader_last_error();
    } else if (route->metric == METRIC_WALL && !prof_reader_recording(source.reader, 0)) {
        job->problem = "no wall time was recorded; record with --wall or PROF_WALL";
    } else if (metric_is_of_heap(route->metric) && !source.reading_count) {
        job->problem = "the heap was not sampled; record with --heap or PROF_HEAP";
    }
}

static struct answer take_profile(const struct service *service, const struct route *route,
                                  unsigned seconds, int client_fd)
{
    struct answer answer = {
        .status = MHD_HTTP_OK,
        .content_type =
            route->format->is_binary ? "application/octet-stream" : "text/html; charset=utf-8",
    };
    bool is_page = route->format == &html_format;
    /* A scraper would count old data again and again, but a person wants to see what there is. */
    struct job job = {
        .service = service,
        .route = route,
        .window = {seconds, .has_waits = route->metric == METRIC_WALL || is_page,
                   .may_be_old = is_page, client_fd},
        .body = open_memstream(&answer.body, &answer.size),
    };
    bool is_whole = job.body && pool_run(write_profile, &job) && !ferror(job.body);
    is_whole &= job.body && fclose(job.body) == 0;
    if (is_whole && !job.problem) {
        return answer;
    }
    free(answer.body);
    return answer_error(MHD_HTTP_SERVICE_UNAVAILABLE, "%s",
                        job.problem ? job.problem : "out of memory; ask for fewer seconds");
}

static struct answer follow_route(const struct service *service, const struct route *route,
                                  const struct request *request)
{
    static atomic_uint profiles_under_way;
    uint64_t seconds = service->is_directory ? route->directory_seconds : route->live_seconds;
    if (seconds > service->max_seconds) {
        seconds = service->max_seconds;
    }
    if (request->seconds && (parse_count(request->seconds, &seconds) != NULL || seconds == 0 ||
                             seconds > service->max_seconds)) {
        return answer_error(MHD_HTTP_BAD_REQUEST, "seconds must be a whole number from 1 to %u",
                            service->max_seconds);
    }
    struct answer answer;
    if (profiles_under_way++ < MAX_PROFILES_AT_ONCE) {
        answer = take_profile(service, route, (unsigned)seconds, request->client_fd);
    } else {
        answer = answer_error(MHD_HTTP_TOO_MANY_REQUESTS,
                              "%d profiles are being taken already; try again later",
                              MAX_PROFILES_AT_ONCE);
    }
    profiles_under_way--;
    return answer;
}

struct answer answer_request(const struct service *service, const struct request *request)
{
    for (size_t i = 0; i < sizeof routes / sizeof routes[0]; i++) {
        if (strcmp(request->path, routes[i].path) == 0) {
            return follow_route(service, &routes[i], request);
        }
    }
    return answer_error(MHD_HTTP_NOT_FOUND,
                        "there are only / and /debug/pprof/profile, wall, heap and allocs");
}
