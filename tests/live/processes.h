/* Programs that run beside a test, and connections to them. */
#ifndef TESTS_LIVE_PROCESSES_H
#define TESTS_LIVE_PROCESSES_H

#include "support/eventually.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define PATIENT TEST_BINARY_DIR "/live/patient"
#define STALL_EXAMPLE TEST_BINARY_DIR "/../examples/stall"

/* Runs a shell command, which takes the shell's place, and returns once it has printed a line. */
__attribute__((format(printf, 1, 2))) pid_t start_host(const char *format, ...);

/* The same, but at once. */
__attribute__((format(printf, 1, 2))) pid_t start_command(const char *format, ...);

/* Sends the signal, unless it is 0. Returns the exit status, or 128 plus the signal. */
int finish_process(pid_t pid, int signal_number);

/* A test's tear-down: kills what a failure has left running. */
int kill_processes(void **state);

int connect_to_socket(const char *path);

/* Whether a byte has come. False if the connection ends first. */
bool has_data(int connection);

/* Asks for the end of the recording, saves all of it, and closes the connection. */
void save_connection(int connection, const char *path);

#endif
