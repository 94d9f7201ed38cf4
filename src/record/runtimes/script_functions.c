/* A hash table that is only ever added to, with no lock: a fork can then never catch it half
 * changed. */
#include "runtimes/script_functions.h"

#include "base/failure.h"
#include "base/hash.h"
#include "base/memory.h"
#include "process/module.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_COUNT = 1 << 14 };

struct prof_script_function {
    prof_script_function *next;
    uint64_t hash;
    struct log_function log; /* its key is the collector's to give */
    char text[];
};

LARGE_VARIABLE static _Atomic(prof_script_function *) buckets[BUCKET_COUNT];

struct definition {
    const char *name;
    const char *file;
    size_t name_length;
    size_t file_length;
    uint32_t line;
    uint64_t hash;
};

static prof_script_function *find(prof_script_function *function, const struct definition *wanted)
{
    while (function && !(function->hash == wanted->hash && function->log.line == wanted->line &&
                         strncmp(function->log.name, wanted->name, FORMAT_MAX_STRING) == 0 &&
                         strncmp(function->log.file, wanted->file, FORMAT_MAX_STRING) == 0)) {
        function = function->next;
    }
    return function;
}

static prof_script_function *create(const struct definition *wanted)
{
    prof_script_function *function =
        calloc(1, sizeof *function + wanted->name_length + 1 + wanted->file_length + 1);
    if (function) {
        char *file = function->text + wanted->name_length + 1;
        function->hash = wanted->hash;
        function->log.kind = FUNCTION_SCRIPT;
        function->log.name = memcpy(function->text, wanted->name, wanted->name_length);
        function->log.file = memcpy(file, wanted->file, wanted->file_length);
        function->log.line = wanted->line;
    }
    return function;
}

/* Each load of a bucket acquires what the exchange that filled it released. */
static prof_script_function *find_or_add(const struct definition *wanted)
{
    _Atomic(prof_script_function *) *bucket = &buckets[wanted->hash % BUCKET_COUNT];
    prof_script_function *first = atomic_load_explicit(bucket, memory_order_acquire);
    prof_script_function *made = NULL;
    for (;;) {
        prof_script_function *found = find(first, wanted);
        if (found) {
            free(made);
            return found;
        }
        made = made ? made : create(wanted);
        if (!made) {
            return NULL;
        }
        made->next = first;
        if (atomic_compare_exchange_weak_explicit(bucket, &first, made, memory_order_acq_rel,
                                                  memory_order_acquire)) {
            return made;
        }
    }
}

int script_define(const char *name, const char *file, uint32_t line,
                  const prof_script_function **out)
{
    if (!out) {
        return failure(EINVAL, "prof_script_define needs a place for its result; it was NULL");
    }
    *out = NULL;
    if (!name || !name[0]) {
        return failure(EINVAL, "a script function needs a name; it was NULL or empty");
    }
    struct definition wanted = {.name = name, .file = file ? file : "", .line = line};
    wanted.name_length = strnlen(wanted.name, FORMAT_MAX_STRING);
    wanted.file_length = strnlen(wanted.file, FORMAT_MAX_STRING);
    wanted.hash = hash_bytes(line, wanted.name, wanted.name_length);
    wanted.hash = hash_bytes(wanted.hash, wanted.file, wanted.file_length);
    int saved_errno = errno;
    *out = find_or_add(&wanted);
    errno = saved_errno;
    return *out ? 0 : failure(ENOMEM, "there is no memory for a script function");
}

const struct log_function *script_function_for_log(const prof_script_function *function)
{
    static struct log_function nameless = {.kind = FUNCTION_SCRIPT, .name = "[unknown]"};
    /* It is const only to the host. */
    return with_function_key(function ? (struct log_function *)(uintptr_t)&function->log
                                      : &nameless);
}
