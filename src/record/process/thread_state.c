#include "process/thread_state.h"

#include "base/recent_calls.h"
#include "base/safe_read.h"
#include "process/proc_files.h"
#include "process/thread_files.h"
#include "sampler/context.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LINE_SIZE = 256,
    CALL_ARGUMENTS = 6,
    IDS_BEFORE_ROBUST_LIST = 16,
};

/* "running", "-1 SP PC" or "CALL ARGUMENT... SP PC". */
static enum thread_activity parse_kernel_entry(char *line, struct kernel_entry *entry)
{
    if (line[0] == 'r') {
        return ACTIVITY_RUNNING;
    }
    entry->call = strtol(line, &line, 10);
    for (size_t i = 0; entry->call >= 0 && i < CALL_ARGUMENTS; i++) {
        uintptr_t argument = strtoul(line, &line, 16);
        if (i < sizeof entry->arguments / sizeof *entry->arguments) {
            entry->arguments[i] = argument;
        }
    }
    entry->sp = strtoul(line, &line, 16);
    entry->pc = strtoul(line, &line, 16);
    return ACTIVITY_BLOCKED;
}

enum thread_activity thread_activity(pid_t tid, struct kernel_entry *entry)
{
    *entry = (struct kernel_entry){0};
    char line[LINE_SIZE];
    if (thread_file_read(tid, THREAD_FILE_SYSCALL, line, sizeof line)) {
        enum thread_activity activity = parse_kernel_entry(line, entry);
        if (activity == ACTIVITY_RUNNING || entry->sp) {
            return activity;
        }
    }
    /* That file is closed to a process that has changed its user; this one is not. */
    switch (proc_thread_state(tid)) {
    case '\0':
        return ACTIVITY_UNKNOWN;
    case 'R':
        return ACTIVITY_RUNNING;
    case 'X':
    case 'Z':
        return ACTIVITY_ENDED;
    default:
        return ACTIVITY_BLOCKED;
    }
}

/* The state costs another file to read, so the calls in which most waits are do without it. Those
 * that wait for a child or for the address space would even look like the disk. */
enum blockage thread_blockage(pid_t tid, const struct kernel_entry *entry)
{
    static const long never_on_disk[] = {
        SYS_futex,       SYS_nanosleep,  SYS_clock_nanosleep,
        SYS_epoll_pwait, SYS_ppoll,      SYS_pselect6,
        SYS_accept,      SYS_accept4,    SYS_recvfrom,
        SYS_recvmsg,     SYS_wait4,      SYS_waitid,
        SYS_clone,       SYS_clone3,     SYS_mmap,
        SYS_munmap,      SYS_mprotect,   SYS_mremap,
        SYS_brk,
#ifdef SYS_vfork
        SYS_vfork,       SYS_epoll_wait, SYS_poll,
        SYS_select,
#endif
    };
    for (size_t i = 0; i < sizeof never_on_disk / sizeof *never_on_disk; i++) {
        if (entry->call == never_on_disk[i]) {
            return BLOCKAGE_SLEEP;
        }
    }
    char state = proc_thread_state(tid);
    return state == 'R' ? BLOCKAGE_OVER : state == 'D' ? BLOCKAGE_DISK : BLOCKAGE_SLEEP;
}

bool thread_queued_ns(pid_t tid, uint64_t *ns)
{
    char line[LINE_SIZE];
    thread_file_read(tid, THREAD_FILE_SCHEDSTAT, line, sizeof line);
    const char *second = strchr(line, ' ');
    *ns = second ? strtoull(second, NULL, 10) : 0;
    return second != NULL;
}

bool thread_block_count(pid_t tid, uint64_t *count)
{
    return proc_read_thread_status(tid, "voluntary_ctxt_switches:", 10, count);
}

static uintptr_t robust_list_of(pid_t tid)
{
    uintptr_t head = 0;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}

/* glibc tells the kernel of a list within each thread's descriptor, and keeps the thread's id just
 * before it. The descriptor's address, which pthread_self gives, serves as the thread pointer. */
uintptr_t thread_pointer_of(pid_t tid)
{
    uintptr_t list = robust_list_of(tid);
    uintptr_t own_list = list ? robust_list_of(0) : 0;
    pid_t before[IDS_BEFORE_ROBUST_LIST];
    if (!own_list || !safe_read(before, list - sizeof before, sizeof before)) {
        return 0;
    }
    for (size_t i = 0; i < IDS_BEFORE_ROBUST_LIST; i++) {
        if (before[i] == tid) {
            return list - (own_list - (uintptr_t)pthread_self());
        }
    }
    return 0;
}

/* The library's thread-local variables are initial-exec, so their offset is the same everywhere. */
bool thread_local_read(uintptr_t thread_pointer, const volatile void *own, void *out, size_t size)
{
    uintptr_t offset = (uintptr_t)own - (uintptr_t)pthread_self();
    return thread_pointer && safe_read(out, thread_pointer + offset, size);
}

/* Loads are relaxed: this is a private copy. */
static bool is_well_formed(const struct prof_context *context)
{
    uint32_t region_count = atomic_load_explicit(&context->region_count, memory_order_relaxed);
    uint32_t label_limit = atomic_load_explicit(&context->label_limit, memory_order_relaxed);
    if (region_count > PROF_MAX_REGION_DEPTH || label_limit > PROF_MAX_LABELS) {
        return false;
    }
    size_t size = 0;
    for (uint32_t i = 0; i < region_count; i++) {
        if (context->region_ends[i] != size || context->region_text[size] > PROF_MAX_NAME) {
            return false;
        }
        size += 1U + context->region_text[size];
    }
    for (uint32_t i = 0; i < label_limit; i++) {
        const struct label *label = &context->labels[i];
        uint8_t shown = atomic_load_explicit(&label->shown, memory_order_relaxed);
        if (shown && (shown > 2 || label->key[0] > PROF_MAX_LABEL_KEY ||
                      label->values[shown - 1][0] > PROF_MAX_NAME)) {
            return false;
        }
    }
    return size == context->region_ends[region_count];
}

bool context_read(uintptr_t address, struct prof_context *copy)
{
    return safe_read(copy, address, sizeof *copy) && is_well_formed(copy);
}

struct log_context thread_context(uintptr_t thread_pointer, uint8_t *text)
{
    uintptr_t address = 0;
    struct prof_context copy;
    bool has_copy = thread_local_read(thread_pointer, &current_context, &address, sizeof address) &&
                    address && context_read(address, &copy);
    return context_snapshot(has_copy ? &copy : NULL, text);
}
