/* Reads HotSpot's code cache and methods. The JVM runs on meanwhile, so any of it may be changing
 * or gone: every read may fail, and nothing that is read is trusted. */
#ifndef PROF_RUNTIMES_HOTSPOT_MEMORY_H
#define PROF_RUNTIMES_HOTSPOT_MEMORY_H

#include "runtimes/hotspot_layout.h"

enum {
    MOST_CODE_HEAPS = 4,
    MOST_METHODS_AT_SITE = 24,
    JAVA_NAME_SIZE = 1024,
    BLOB_NAME_SIZE = 64,
    MEMORY_BLOCK_SIZE = 2048,
    CACHED_MEMORY_BLOCKS = 256,
};

struct hotspot_memory {
    struct hotspot_layout layout;
    uintptr_t call_stub_return;
    uint32_t heap_count;
    struct code_heap {
        uintptr_t low;
        uintptr_t high;
        uintptr_t segment_map;
        uint32_t segment_bits;
    } heaps[MOST_CODE_HEAPS];

    /* A system call costs more than copying a block. */
    uint64_t fresh_since_ns;
    struct memory_block {
        uintptr_t address;
        uint64_t fresh_since_ns;
        bool is_read;
        uint8_t bytes[MEMORY_BLOCK_SIZE];
    } blocks[CACHED_MEMORY_BLOCKS];
};

/* The header of one piece of the code cache: a compiled method, the interpreter, or stubs. */
struct hotspot_blob {
    uintptr_t address;
    uintptr_t name; /* of a text */
    uintptr_t code;
    uintptr_t method; /* these two mean something for a compiled method only */
    int32_t compile_id;
    int32_t frame_words;    /* with the return address; not positive if the frame is not fixed */
    int32_t frame_complete; /* from this offset in the code on */
};

/* From now on, the calls below see memory as it was at some moment after this time. */
void hotspot_read_after(struct hotspot_memory *memory, uint64_t time_ns);

/* Finds the code cache, once the layout is there. Returns false if the JVM has none yet. */
bool hotspot_find_code_cache(struct hotspot_memory *memory);

/* The address of the blob that holds the pc, or 0. */
uintptr_t hotspot_find_blob(struct hotspot_memory *memory, uintptr_t pc);

bool hotspot_read_blob(struct hotspot_memory *memory, uintptr_t address, struct hotspot_blob *blob);

bool hotspot_read_blob_name(struct hotspot_memory *memory, const struct hotspot_blob *blob,
                            char name[BLOB_NAME_SIZE]);

/* The methods that are active at a call in a compiled one, from the innermost that was inlined to
 * itself. Returns how many there are, or 0 if the JVM does not tell. */
uint32_t hotspot_read_inlined(struct hotspot_memory *memory, const struct hotspot_blob *blob,
                              uintptr_t return_address, uintptr_t methods[MOST_METHODS_AT_SITE]);

/* Such as "java.util.HashMap.get". Returns false if there is no method at the address. */
bool hotspot_read_method_name(struct hotspot_memory *memory, uintptr_t method,
                              char name[JAVA_NAME_SIZE]);

#endif
