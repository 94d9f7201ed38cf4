/* Tells whether a program can be sampled, and if not, why. `prof record` asks about its command,
 * and the preloaded library about its host and about each program that the host starts.
 *
 * All but obstacles_prepare are safe in a child of vfork and on a small stack. They may change
 * errno. A program that cannot be read is taken to have no obstacle. */
#ifndef PROF_PRELOAD_OBSTACLE_H
#define PROF_PRELOAD_OBSTACLE_H

#include <stdbool.h>
#include <stddef.h>

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_CANNOT_RUN, /* the exec will fail */
    OBSTACLE_STATIC,
    OBSTACLE_STATIC_GO,
    OBSTACLE_PURE_GO,
    OBSTACLE_NO_C_LIBRARY,
    OBSTACLE_OTHER_C_LIBRARY,
    OBSTACLE_OTHER_CPU,
    OBSTACLE_PRIVILEGED,
    OBSTACLE_THREAD_SANITIZER,
    OBSTACLE_MEMORY_SANITIZER,
    /* These lie in how it is started, or what it does. */
    OBSTACLE_ZYGOTE,
    OBSTACLE_CONFINED,
    OBSTACLE_NO_VARIABLES,
    OBSTACLE_LIBRARY_OUT_OF_REACH,
    /* These lie in the process. */
    OBSTACLE_NO_ROOM,
    OBSTACLE_GAVE_WAY,
    OBSTACLE_BARE_FORK,
    OBSTACLE_PID_NAMESPACE,
};

struct judgement {
    enum obstacle obstacle;
    bool is_script; /* so the obstacle is its interpreter's */
};

enum { JUDGEMENT_TEXT_SIZE = 240 };

/* Call this first. It takes the loader's lock, and returns the judgement on this very program. */
struct judgement obstacles_prepare(char *const *arguments);

/* Whether this very program is in Go. */
bool obstacles_is_host_go(void);

/* A relative path, and a script's relative interpreter, start at `directory` or AT_FDCWD. One
 * descriptor is open during the call. */
struct judgement judge_file(int directory, const char *path);

/* The same for a name that is looked for on the PATH, as by execvp. */
struct judgement judge_command(int directory, const char *name);

/* Whether LD_PRELOAD can be left as it is, for the sake of the program's children. */
bool judgement_allows_preloading(struct judgement judgement);

/* "is statically linked". */
const char *obstacle_text(enum obstacle obstacle);

/* "PROGRAM was left out: it is statically linked". */
void judgement_describe(struct judgement judgement, const char *program,
                        char text[JUDGEMENT_TEXT_SIZE]);

#endif
