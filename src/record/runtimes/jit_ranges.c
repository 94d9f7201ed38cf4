#include "runtimes/jit_ranges.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/memory.h"
#include "base/safe_read.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_FRAME = 1 << 23, /* a rule's offset must hold it */
    LARGEST_UNWIND_DATA = 1 << 24,
    LARGEST_KEPT_CODE = 1 << 20,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Guarded by the lock. */
LARGE_VARIABLE static struct code_index ranges;
static struct generated_code *oldest_removed;
static struct generated_code **removed_end = &oldest_removed;

/* Relaxed: whoever takes the lock after the collector has found a range sees the horizon that it
 * was found under, or a later one. */
static _Atomic uint64_t horizon_ns = NEVER;

static void jit_ranges_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void jit_ranges_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void list_if_removed(struct generated_code *code)
{
    code->next_removed = NULL;
    if (code->removed_ns != NEVER) {
        *removed_end = code;
        removed_end = &code->next_removed;
    }
}

void jit_ranges_mend_after_fork(void)
{
    if (pthread_mutex_trylock(&lock) == 0) {
        jit_ranges_unlock();
        return;
    }
    pthread_mutex_init(&lock, NULL);
    oldest_removed = NULL;
    removed_end = &oldest_removed;
    code_index_mend(&ranges, list_if_removed);
}

void jit_ranges_set_horizon(uint64_t time_ns)
{
    atomic_store_explicit(&horizon_ns, time_ns, memory_order_relaxed);
}

static uint64_t horizon(void)
{
    return atomic_load_explicit(&horizon_ns, memory_order_relaxed);
}

void jit_ranges_start_keeping(void)
{
    if (horizon() == NEVER) {
        jit_ranges_set_horizon(clock_now());
    }
}

bool jit_ranges_has_removed(void)
{
    jit_ranges_lock();
    bool has_removed = oldest_removed != NULL;
    jit_ranges_unlock();
    return has_removed;
}

struct generated_code *jit_ranges_find(uintptr_t address, uint64_t time_ns)
{
    jit_ranges_lock();
    struct generated_code *code = code_index_find(&ranges, address, time_ns);
    code = code && code->removed_ns >= horizon() ? code : NULL;
    jit_ranges_unlock();
    return code;
}

static void mark_removed(struct generated_code *code)
{
    code->removed_ns = clock_now();
    list_if_removed(code);
}

/* Frees outside the lock: a fork takes malloc's locks and this one in either order. */
static void unlock_and_sweep(void)
{
    struct generated_code *unneeded = NULL;
    while (oldest_removed && oldest_removed->removed_ns < horizon()) {
        struct generated_code *code = oldest_removed;
        oldest_removed = code->next_removed;
        code_index_drop(code);
        code->next = unneeded;
        unneeded = code;
    }
    removed_end = oldest_removed ? removed_end : &oldest_removed;
    jit_ranges_unlock();
    while (unneeded) {
        struct generated_code *next = unneeded->next;
        free(unneeded->last_bytes);
        free(unneeded);
        unneeded = next;
    }
}

void jit_ranges_sweep(void)
{
    jit_ranges_lock();
    unlock_and_sweep();
}

static int check(const struct prof_jit_code *code)
{
    uintptr_t start = (uintptr_t)code->start;
    if (!start || start >= CODE_ADDRESS_LIMIT || code->length == 0 || code->length > INT32_MAX) {
        return failure(EINVAL, "generated code needs a start, and a length of 1 byte to 2 GiB");
    }
    if (!code->name || !code->name[0]) {
        return failure(EINVAL, "generated code needs a name; it was NULL or empty");
    }
    if (code->step > PROF_JIT_UNWIND_DATA) {
        return failure(EINVAL, "step is %u; use one of enum prof_jit_step", code->step);
    }
    if (code->frame_size && code->step != PROF_JIT_FIXED_FRAME) {
        return failure(EINVAL, "frame_size is set, so step must be PROF_JIT_FIXED_FRAME");
    }
    if (code->frame_size % sizeof(uintptr_t) || code->frame_size > LARGEST_FRAME) {
        return failure(EINVAL, "frame_size must be a multiple of 8, up to 8 MiB");
    }
    bool needs_data = code->step == PROF_JIT_UNWIND_DATA;
    if (needs_data != (code->unwind_data != NULL) || needs_data != (code->unwind_size != 0) ||
        code->unwind_size > LARGEST_UNWIND_DATA) {
        return failure(EINVAL, "PROF_JIT_UNWIND_DATA, and no other step, needs unwind_data and an "
                               "unwind_size of up to 16 MiB");
    }
    return 0;
}

static struct generated_code *copy_of(const struct prof_jit_code *given)
{
    size_t name_length = strnlen(given->name, FORMAT_MAX_STRING);
    size_t file_length = given->file ? strnlen(given->file, FORMAT_MAX_STRING) : 0;
    struct generated_code *code =
        calloc(1, sizeof *code + name_length + 1 + file_length + 1 + given->unwind_size);
    if (!code) {
        return NULL;
    }
    char *name = (char *)(code + 1);
    char *file = name + name_length + 1;
    code->function = (struct log_function){
        .kind = FUNCTION_JIT,
        .name = memcpy(name, given->name, name_length),
        .file = file_length ? memcpy(file, given->file, file_length) : NULL,
        .start = (uintptr_t)given->start,
        .line = given->line,
    };
    code->end = (uintptr_t)given->start + given->length;
    code->removed_ns = NEVER;
    code->step = (enum prof_jit_step)given->step;
    code->frame_size = given->frame_size;
    if (given->unwind_data) {
        code->unwind_data = memcpy(file + file_length + 1, given->unwind_data, given->unwind_size);
        code->unwind_address = (uintptr_t)given->unwind_data;
        code->unwind_size = given->unwind_size;
    }
    return code;
}

int jit_ranges_add(const struct prof_jit_code *given)
{
    int result = check(given);
    if (result != 0) {
        return result;
    }
    struct generated_code *code = copy_of(given);
    if (!code) {
        return failure(ENOMEM, "there is no memory to describe generated code");
    }
    jit_ranges_lock();
    struct generated_code *replaced = code_index_find_unremoved(&ranges, code->function.start);
    if (replaced) {
        mark_removed(replaced);
    }
    code->added_ns = clock_now();
    code_index_add(&ranges, code);
    unlock_and_sweep();
    return 0;
}

static size_t length_at(uintptr_t start)
{
    jit_ranges_lock();
    const struct generated_code *code = code_index_find_unremoved(&ranges, start);
    size_t length = code ? code->end - start : 0;
    jit_ranges_unlock();
    return length;
}

int jit_ranges_remove(uintptr_t start)
{
    /* Stepping out of a sample looks at its instructions, which are about to be overwritten. */
    size_t length = horizon() == NEVER ? 0 : length_at(start);
    uint8_t *bytes = length && length <= LARGEST_KEPT_CODE ? malloc(length) : NULL;
    bool has_bytes = bytes && safe_read(bytes, start, length);

    jit_ranges_lock();
    struct generated_code *code = code_index_find_unremoved(&ranges, start);
    bool is_found = code != NULL;
    if (is_found && has_bytes && code->end - start == length) {
        /* Pairs with generated_code_read. */
        atomic_store_explicit(&code->last_bytes, bytes, memory_order_release);
        bytes = NULL;
    }
    if (is_found) {
        mark_removed(code);
    }
    unlock_and_sweep();
    free(bytes);
    return is_found ? 0 : failure(ENOENT, "no generated code is registered with this start");
}
