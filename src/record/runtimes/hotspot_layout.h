/* Where HotSpot, the JVM of OpenJDK, keeps what we read. libjvm.so describes its own structs for
 * debuggers, in tables that stripping does not remove, so no version's offsets are built in. The
 * tables leave out the shape of frames and some encodings, so the version must be a known one. */
#ifndef PROF_RUNTIMES_HOTSPOT_LAYOUT_H
#define PROF_RUNTIMES_HOTSPOT_LAYOUT_H

#include "process/module.h"

/* Each is a field's offset, a static field's address, or a struct's size. */
enum hotspot_item {
    MAJOR_VERSION,
    CODE_HEAPS,
    CALL_STUB_RETURN,
    ARRAY_LENGTH,
    ARRAY_DATA,
    HEAP_MEMORY,
    HEAP_SEGMENT_MAP,
    HEAP_SEGMENT_BITS,
    SPACE_LOW,
    SPACE_HIGH,
    BLOCK_HEADER_SIZE,
    BLOB_NAME,
    BLOB_FRAME_SIZE,
    BLOB_FRAME_COMPLETE,
    COMPILED_METHOD,
    COMPILED_ID,
    METHOD_CONSTANT_PART,
    METHOD_POOL,
    METHOD_NAME_INDEX,
    POOL_HOLDER,
    POOL_HEADER_SIZE,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_TEXT,

    /* These are in some versions only. */
    FIRST_OPTIONAL_ITEM,
    BLOB_CODE_ADDRESS = FIRST_OPTIONAL_ITEM,
    BLOB_CODE_OFFSET,
    BLOB_MUTABLE_DATA,
    BLOB_RELOCATION_SIZE,
    COMPILED_METADATA_OFFSET,
    COMPILED_IMMUTABLE_DATA,
    COMPILED_SITES_OFFSET,
    COMPILED_DEPENDENCIES_OFFSET,
    COMPILED_SCOPES_ADDRESS,
    COMPILED_SCOPES_OFFSET,
    HOTSPOT_ITEM_COUNT,
};

enum { OLDEST_HOTSPOT = 11, NEWEST_HOTSPOT = 25 };

#define HOTSPOT_LACKS UINT64_MAX

struct hotspot_layout {
    uint64_t of[HOTSPOT_ITEM_COUNT];
};

/* Returns false if the tables cannot be read, lack something that is needed, or are those of an
 * unknown version. */
bool hotspot_layout_read(struct hotspot_layout *layout, struct module *libjvm);

#endif
