/* Our copies of Python's code objects. Safe in a signal handler, and free of locks.
 *
 * A code object may die, and another take its address, before the collector sees a sample. So
 * whoever first meets one copies its name, file and line table. Copies are found by their content
 * and never freed: they outlast recordings and forks, and code that is compiled again and again
 * has just one.
 *
 * A cache leads from an object's address to its copy, so that most samples read no code object at
 * all. The code type's deallocator is wrapped (python_runtime.c) to clear an object's entry. */
#ifndef PROF_SAMPLER_PYTHON_CODE_H
#define PROF_SAMPLER_PYTHON_CODE_H

#include "base/safe_read.h"
#include "format/log_event.h"
#include "sampler/python_layout.h"

#include <stdatomic.h>

enum {
    PYTHON_MAX_TEXT = 1024,           /* characters of a name or a path */
    PYTHON_MAX_LINE_TABLE = 32 << 10, /* bytes; the code past them has no lines */
    PYTHON_CACHE_BITS = 16,
    PYTHON_BUCKETS = 1 << 12,
    PYTHON_STORE_SIZE = 32 << 20,
};

enum { PYTHON_RECENT_PLACES = 13 };

struct python_code {
    struct python_code *next;
    uint64_t hash;
    uint32_t bytecode_size;
    uint32_t line_table_size;
    bool is_hidden; /* a shim of the interpreter's */

    /* For the collector to change. */
    struct log_function log;
    struct python_place {
        uint32_t instruction;
        uint32_t line; /* or 0 */
    } recent_places[PYTHON_RECENT_PLACES];

    uint8_t content[]; /* the line table, the name and the file */
};

struct python_store {
    _Atomic uint64_t cache[1 << PYTHON_CACHE_BITS]; /* an address's high bits, a copy's offset */
    _Atomic(struct python_code *) buckets[PYTHON_BUCKETS];
    _Atomic uint64_t deaths;
    _Atomic size_t used;
    _Alignas(struct python_code) uint8_t copies[PYTHON_STORE_SIZE];
};

/* Weak, so the loader finds it at no cost to a host that has no Python. */
#define FROM_PYTHON __attribute__((weak, visibility("default"))) extern
FROM_PYTHON char PyCode_Type[]; /* NOLINT(readability-identifier-naming) */

static inline bool python_is_linked(void)
{
    return PyCode_Type != NULL;
}

/* The other members are fixed before `layout` is set. */
extern struct python {
    _Atomic(const struct python_layout *) layout;
    struct python_store *store;
    /* These only load from memory, and may return NULL. */
    int (*is_finalizing)(void);
    void *(*newest_interpreter)(void);
    void *(*main_interpreter)(void);
    void *(*running_state)(void); /* the calling thread's; NULL itself if it is not safe to ask */
    size_t next_interpreter;      /* offsets in an interpreter */
    size_t newest_state;
    uintptr_t runtime; /* the variable _PyRuntime */
    size_t runtime_size;
} python;

static inline bool python_is_in_runtime(uintptr_t address)
{
    return address - python.runtime < python.runtime_size;
}

static inline const struct python_layout *python_known_layout(void)
{
    return atomic_load_explicit(&python.layout, memory_order_acquire); /* pairs with attach */
}

/* A host's sanitizer marks parts of its stack as forbidden. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

UNSANITIZED static inline uintptr_t python_word(const void *object, size_t offset)
{
    uintptr_t word;
    __builtin_memcpy(&word, (const uint8_t *)object + offset, sizeof word);
    return word;
}

UNSANITIZED static inline uint32_t python_int(const void *object, size_t offset)
{
    uint32_t number;
    __builtin_memcpy(&number, (const uint8_t *)object + offset, sizeof number);
    return number;
}

UNSANITIZED static inline uint8_t python_byte(const uint8_t *object, size_t offset)
{
    return object[offset];
}

/* With no fallback: another thread may free what a plain copy is reading. */
static inline bool python_read(void *out, uintptr_t address, size_t size)
{
    size_t copied = 0;
    return vm_read_some(out, address, size, &copied) && copied == size;
}

/* Returns 0 if it is unreadable. */
static inline uintptr_t python_read_word(uintptr_t address)
{
    uintptr_t word;
    return python_read(&word, address, sizeof word) ? word : 0;
}

/* Room to put a copy together. */
struct python_code_draft {
    uint8_t object[PYTHON_CODE_SIZE];
    uint32_t characters[PYTHON_MAX_TEXT];
    uint8_t content[PYTHON_MAX_LINE_TABLE + 2 * (4 * PYTHON_MAX_TEXT + 1)];
};

/* Readies a store that is all zeros. */
void python_store_prepare(struct python_store *store);

/* How many code objects have died. */
uint64_t python_code_deaths(void);

/* The copy of the code object at `address`, or NULL if there is no such object. `deaths` is the
 * count from before the address was read. */
struct python_code *python_code_at(const struct python_layout *layout, uintptr_t address,
                                   uint64_t deaths, struct python_code_draft *draft);

/* For an object that is about to be freed. */
void python_code_forget(uintptr_t address);

bool python_code_has_overflowed(void);

#endif
