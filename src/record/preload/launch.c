#include "preload/launch.h"

#include "api/lifecycle.h"
#include "preload/activation.h"
#include "preload/environment.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PRELOAD_PREFIX "LD_PRELOAD="
#define PRELOAD_SEPARATORS " :"

/* Set before main. */
static const char *own_file_name;
static bool needs_preloading; /* not if the system or the program's own file asks for the library */

/* Relaxed: a launch that races with the filter's installation can go either way. */
static atomic_bool is_confined;

/* The last one counts, for the loader. Returns "" if there is none. */
static const char *value_of(char *const *environment, const char *prefix)
{
    const char *value = "";
    size_t length = strlen(prefix);
    for (char *const *each = environment; each && *each; each++) {
        value = **each == *prefix && strncmp(*each, prefix, length) == 0 ? *each + length : value;
    }
    return value;
}

static bool is_entry_for(const char *file_name, const char *entry, size_t length)
{
    size_t own_length = strlen(file_name);
    const char *name = entry + length - own_length;
    return length >= own_length && memcmp(name, file_name, own_length) == 0 &&
           (name == entry || name[-1] == '/');
}

/* Returns where LD_PRELOAD names this library, or NULL. */
static const char *find_own_entry(char *const *environment, size_t *length)
{
    for (const char *entry = value_of(environment, PRELOAD_PREFIX); *entry; entry += *length) {
        entry += strspn(entry, PRELOAD_SEPARATORS);
        *length = strcspn(entry, PRELOAD_SEPARATORS);
        if (is_entry_for(own_file_name, entry, *length)) {
            return entry;
        }
    }
    return NULL;
}

static int find_own_file_name(struct dl_phdr_info *module, size_t size, void *own_address)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if ((uintptr_t)own_address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            own_file_name = basename(module->dlpi_name);
            return 1;
        }
    }
    return 0;
}

void launches_prepare(void)
{
    size_t length;
    needs_preloading =
        dl_iterate_phdr(find_own_file_name, &own_file_name) && find_own_entry(environ, &length);
}

/* After chroot or a change of user, the loader would complain on the program's standard error. */
static bool is_within_reach(int directory, const char *entry, size_t length)
{
    if (!memchr(entry, '/', length) || memchr(entry, '$', length) || length >= PATH_MAX) {
        return true; /* only the loader knows what it stands for */
    }
    char *path = alloca(length + 1);
    *(char *)mempcpy(path, entry, length) = '\0';
    return syscall(SYS_faccessat, directory, path, R_OK) == 0;
}

static enum obstacle obstacle_in_environment(const struct launch *launch)
{
    char *const *environment = launch->environment;
    size_t length;
    const char *entry = find_own_entry(environment, &length);
    if (entry && !is_within_reach(launch->directory, entry, length)) {
        return OBSTACLE_LIBRARY_OUT_OF_REACH;
    }
    bool has_output = *value_of(environment, ENV_OUTPUT "=") || *value_of(environment, ENV_DIR "=");
    return has_output && (entry || !needs_preloading) ? OBSTACLE_NONE : OBSTACLE_NO_VARIABLES;
}

static size_t size_of_pointers(char *const *environment)
{
    size_t count = 0;
    while (environment[count]) {
        count++;
    }
    return (count + 1) * sizeof *environment;
}

void launches_leave_all_out(void)
{
    atomic_store_explicit(&is_confined, true, memory_order_relaxed);
}

static void judge(struct launch *launch)
{
    int saved_errno = errno;
    /* A child of vfork gets no samples, and would leave its parent's state changed if killed. */
    bool is_sampled = lifecycle_is_own_process();
    struct host_call call;
    if (is_sampled) {
        deep_call_begin(&call);
    }
    launch->judgement = launch->searches_path ? judge_command(launch->directory, launch->program)
                                              : judge_file(launch->directory, launch->program);
    if (launch->judgement.obstacle == OBSTACLE_NONE) {
        launch->judgement = (struct judgement){obstacle_in_environment(launch), false};
    }
    if (is_sampled) {
        deep_call_end(&call);
    }
    errno = saved_errno;
}

size_t launch_judge(struct launch *launch)
{
    if (!own_file_name) {
        return 0;
    }
    bool is_only_listed = false;
    if (atomic_load_explicit(&is_confined, memory_order_relaxed)) {
        launch->judgement.obstacle = OBSTACLE_CONFINED;
    } else if (*value_of(launch->environment, "LD_TRACE_LOADED_OBJECTS=")) {
        is_only_listed = true; /* by ldd, whose list must not have the library in it */
    } else {
        judge(launch);
    }
    size_t length;
    if ((judgement_allows_preloading(launch->judgement) && !is_only_listed) ||
        !find_own_entry(launch->environment, &length)) {
        return 0;
    }
    return size_of_pointers(launch->environment) + sizeof PRELOAD_PREFIX +
           strlen(value_of(launch->environment, PRELOAD_PREFIX)) + 1;
}

void launch_adapt_environment(struct launch *launch, void *room)
{
    char **copy = room;
    for (char *const *each = launch->environment; *each; each++) {
        if (strncmp(*each, PRELOAD_PREFIX, strlen(PRELOAD_PREFIX)) != 0) {
            *copy++ = *each;
        }
    }
    char *variable = (char *)room + size_of_pointers(launch->environment);
    char *others = stpcpy(variable, PRELOAD_PREFIX);
    char *end = others;
    for (const char *entry = value_of(launch->environment, PRELOAD_PREFIX); *entry;) {
        size_t length = strcspn(entry, PRELOAD_SEPARATORS);
        size_t with_separators = length + strspn(entry + length, PRELOAD_SEPARATORS);
        bool is_ours = is_entry_for(own_file_name, entry, length) ||
                       is_entry_for(HEAP_LIBRARY_FILE, entry, length);
        end = is_ours ? end : mempcpy(end, entry, with_separators);
        entry += with_separators;
    }
    *end = '\0';
    if (end > others) {
        *copy++ = variable;
    }
    *copy = NULL;
    launch->environment = room;
}

void launch_report(const struct launch *launch)
{
    if (launch->judgement.obstacle > OBSTACLE_CANNOT_RUN) {
        int saved_errno = errno;
        char text[JUDGEMENT_TEXT_SIZE];
        judgement_describe(launch->judgement, launch->program, text);
        activation_note_left_out(text);
        errno = saved_errno;
    }
}
