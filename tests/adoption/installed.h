/* An installed tree for tests to use, and the programs of its users. */
#ifndef TESTS_ADOPTION_INSTALLED_H
#define TESTS_ADOPTION_INSTALLED_H

#define CHECKOUT TEST_SOURCE_DIR "/.."
#define USERS TEST_SOURCE_DIR "/adoption/users"
#define BUSY_PROGRAM TEST_BINARY_DIR "/hosts/programs/abrupt_exit 0.1"
#define LIB "prefix/" PROF_LIBDIR

/* A group's set-up: enters a scratch directory, installs the build, and moves it to prefix/. */
int install_and_move(void **state);

#endif
