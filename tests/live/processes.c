#include "processes.h"

#include "support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PROCESSES = 16 };

static pid_t running[MOST_PROCESSES];

static void replace_entry(pid_t old, pid_t next)
{
    size_t i = 0;
    while (i < MOST_PROCESSES && running[i] != old) {
        i++;
    }
    require(i < MOST_PROCESSES);
    running[i] = next;
}

__attribute__((format(printf, 2, 0))) static pid_t start(int out, const char *format,
                                                         va_list arguments)
{
    char command[2048] = "exec ";
    vsnprintf(command + strlen(command), sizeof command - strlen(command), format, arguments);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    pid_t pid;
    char *words[] = {(char[]){"sh"}, (char[]){"-c"}, command, NULL};
    require(posix_spawn(&pid, "/bin/sh", &actions, NULL, words, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    replace_entry(0, pid);
    return pid;
}

pid_t start_host(const char *format, ...)
{
    int out = open("host.out", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    va_list arguments;
    va_start(arguments, format);
    pid_t pid = start(out, format, arguments);
    va_end(arguments);
    char byte;
    eventually(pread(out, &byte, 1, 0) == 1);
    close(out);
    return pid;
}

pid_t start_command(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pid_t pid = start(STDERR_FILENO, format, arguments);
    va_end(arguments);
    return pid;
}

int finish_process(pid_t pid, int signal_number)
{
    int status;
    kill(pid, signal_number);
    eventually(waitpid(pid, &status, WNOHANG) == pid);
    replace_entry(pid, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int kill_processes(void **state)
{
    (void)state;
    for (size_t i = 0; i < MOST_PROCESSES; i++) {
        if (running[i]) {
            finish_process(running[i], SIGKILL);
        }
    }
    return 0;
}

int connect_to_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(connect(connection, (const struct sockaddr *)&address, sizeof address) == 0);
    return connection;
}

bool has_data(int connection)
{
    char byte;
    return recv(connection, &byte, 1, MSG_PEEK) == 1;
}

void save_connection(int connection, const char *path)
{
    shutdown(connection, SHUT_WR);
    FILE *file = fopen(path, "we");
    require(file);
    char bytes[4096];
    for (ssize_t size; (size = read(connection, bytes, sizeof bytes)) > 0;) {
        assert_int_equal(fwrite(bytes, 1, (size_t)size, file), size);
    }
    fclose(file);
    close(connection);
}
