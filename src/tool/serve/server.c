#include "serve/server.h"

#include "command/message.h"
#include "command/target.h"
#include "serve/window.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 64, CONNECTION_MEMORY = 16 * 1024, IDLE_SECONDS = 10 };

struct server {
    const struct service *service;
    bool is_loopback;
    char url[NI_MAXHOST + NI_MAXSERV + sizeof "http://[]:/"];
};

/* A web page can point a name of its own at 127.0.0.1, and so read what a loopback server says. */
static bool host_is_local(const char *host)
{
    if (!host || host[0] == '[') {
        return true;
    }
    char name[NI_MAXHOST];
    struct in_addr number;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host, ":"), host);
    return strcasecmp(name, "localhost") == 0 || inet_pton(AF_INET, name, &number) == 1;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static struct answer decide(const struct server *server, struct MHD_Connection *connection,
                            const char *method, const char *path)
{
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0) {
        return answer_error(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is allowed");
    }
    if (server->is_loopback && !host_is_local(header(connection, MHD_HTTP_HEADER_HOST))) {
        return answer_error(MHD_HTTP_FORBIDDEN, "ask for this server as localhost, or by address");
    }
    struct request request = {
        .path = path,
        .seconds = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds"),
        .client_fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
    };
    return answer_request(server->service, &request);
}

static enum MHD_Result send_answer(struct MHD_Connection *connection, struct answer answer)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(answer.size, answer.body, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(answer.body);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    /* With this, pprof shows an error's text and not just its status. */
    MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (answer.status == MHD_HTTP_METHOD_NOT_ALLOWED) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, MHD_HTTP_METHOD_GET);
    }
    enum MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
}

/* Answering as soon as the headers are in means that no body is ever read. */
static enum MHD_Result handle_request(void *server, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *body, size_t *body_size, void **state)
{
    (void)version;
    (void)body;
    (void)body_size;
    (void)state;
    return send_answer(connection, decide(server, connection, method, path));
}

static void describe_listener(struct server *server, int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_ipv6 = address.ss_family == AF_INET6;
    snprintf(server->url, sizeof server->url, "http://%s%s%s:%s/", is_ipv6 ? "[" : "", host,
             is_ipv6 ? "]" : "", port);
    server->is_loopback = strncmp(host, "127.", strlen("127.")) == 0 || strcmp(host, "::1") == 0;
}

/* Returns the socket, or -1 with errno set. */
static int listen_on(const struct addrinfo *place)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) {
        return -1;
    }
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, place->ai_addr, place->ai_addrlen) != 0 || listen(fd, MAX_CONNECTIONS) != 0) {
        int error = errno;
        close(fd);
        errno = error;
        return -1;
    }
    return fd;
}

static bool target_is_there(const struct service *service)
{
    return service->is_directory
               ? directory_is_recording(service->target)
               : !target_is_gone(service->target) && target_is_live(service->target);
}

/* Says when the target goes and comes, until one of the signals arrives. */
static void watch_target(const struct service *service, const sigset_t *signals)
{
    /* A directory has no open segment for a moment at each switch, so one look is not enough. */
    enum { LOOKS_TO_BE_SURE = 2 };
    unsigned missed = 0;
    do {
        if (target_is_there(service)) {
            if (missed >= LOOKS_TO_BE_SURE) {
                say("%s has new data again", service->target);
            }
            missed = 0;
        } else if (++missed == LOOKS_TO_BE_SURE) {
            say(service->is_directory ? "nothing records into %s now; the page shows its last data"
                                      : "%s is gone: its process has ended",
                service->target);
        }
    } while (sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = 1}) < 0);
}

static int serve_until_stopped(struct server *server, int fd)
{
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);

    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;
    struct MHD_Daemon *daemon = MHD_start_daemon(flags, 0, NULL, NULL, handle_request, server,
                                                 MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!daemon) {
        return fail_with("cannot start the server: %s", strerror(errno));
    }
    say("serving %s at %s", server->service->target, server->url);
    if (!server->is_loopback) {
        warn_user("anyone who can reach that address can read these profiles");
    }
    watch_target(server->service, &stop_signals);
    /* This shuts the clients' sockets, which ends the waits of requests under way. */
    MHD_stop_daemon(daemon);
    return STATUS_DONE;
}

int server_run(const struct service *service, const char *address, unsigned port)
{
    char port_text[NI_MAXSERV];
    snprintf(port_text, sizeof port_text, "%u", port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *place;
    if (getaddrinfo(address, port_text, &hints, &place) != 0) {
        return usage_error(service->invocation->command,
                           "--bind takes an address such as 127.0.0.1 or ::1, not '%s'", address);
    }
    int fd = listen_on(place);
    int error = errno;
    freeaddrinfo(place);
    if (fd < 0) {
        return fail_with("cannot listen on port %u of %s: %s", port, address, strerror(error));
    }
    struct server server = {.service = service};
    describe_listener(&server, fd);
    return serve_until_stopped(&server, fd);
}
