#include "serve/answer.h"

#include "base/units.h"
#include "command/input.h"
#include "command/message.h"
#include "export/allocate.h"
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
    bool is_wall;
    unsigned live_seconds; /* these two are defaults */
    unsigned directory_seconds;
} routes[] = {
    {"/", &html_format, false, 5, 60},
    {"/debug/pprof/profile", &pprof_format, false, 30, 30},
    {"/debug/pprof/wall", &pprof_format, true, 30, 30},
};

struct answer answer_error(unsigned status, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct answer answer = {.status = status, .content_type = "text/plain; charset=utf-8"};
    FILE *body = must_have(open_memstream(&answer.body, &answer.size));
    inert_print(body, text);
    fputc('\n', body);
    fclose(body);
    return answer;
}

/* Every scrape would repeat what the last one found. */
static void warn_once(void *unused, const char *message)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct table said;
    (void)unused;
    pthread_mutex_lock(&lock);
    uint32_t count = said.count;
    if (count < MAX_WARNINGS && table_add_text(&said, message) == count) {
        warn_user("%s", message);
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

static struct answer write_profile(const struct route *route, struct export_source *source)
{
    struct answer answer = {
        .status = MHD_HTTP_OK,
        .content_type =
            route->format->is_binary ? "application/octet-stream" : "text/html; charset=utf-8",
    };
    FILE *body = must_have(open_memstream(&answer.body, &answer.size));
    int error = route->format->write(body, source);
    bool is_whole = !ferror(body);
    is_whole &= fclose(body) == 0;
    bool has_no_wall_time = route->is_wall && !prof_reader_recording(source->reader, 0);
    if (error == 0 && is_whole && !has_no_wall_time) {
        return answer;
    }
    free(answer.body);
    if (error < 0 || !is_whole) {
        return answer_error(MHD_HTTP_SERVICE_UNAVAILABLE, "%s",
                            error < 0 ? prof_reader_last_error() : "out of memory");
    }
    return answer_error(MHD_HTTP_SERVICE_UNAVAILABLE,
                        "no wall time was recorded; record with --wall or PROF_WALL");
}

static struct answer read_window(const struct service *service, const struct route *route,
                                 const struct window *window)
{
    struct export_source source = {
        .is_wall = route->is_wall,
        .from_ns = window->from_ns,
        .to_ns = window->to_ns,
    };
    unsigned flags = route->format->read_flags | (route->is_wall ? PROF_READ_WALL : 0);
    struct answer answer;
    if (input_new(service->invocation, flags, &source.reader) != STATUS_DONE ||
        add_window(source.reader, service, window) < 0) {
        answer = answer_error(MHD_HTTP_SERVICE_UNAVAILABLE, "%s", prof_reader_last_error());
    } else {
        answer = write_profile(route, &source);
    }
    source_clear(&source);
    prof_reader_close(source.reader);
    return answer;
}

static struct answer take_profile(const struct service *service, const struct route *route,
                                  unsigned seconds, int client_fd)
{
    /* A scraper would count old data again and again, but a person wants to see what there is. */
    struct window window = {
        .seconds = seconds,
        .is_wall = route->is_wall,
        .may_be_old = route->format == &html_format,
        .client_fd = client_fd,
    };
    bool is_found = service->is_directory ? window_of_directory(&window, service->target)
                                          : window_of_process(&window, service->target);
    struct answer answer = is_found
                               ? read_window(service, route, &window)
                               : answer_error(MHD_HTTP_SERVICE_UNAVAILABLE, "%s", window.problem);
    free(window.log);
    return answer;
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
                        "there are only /, /debug/pprof/profile and /debug/pprof/wall");
}
