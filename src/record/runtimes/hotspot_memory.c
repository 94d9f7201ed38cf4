#include "runtimes/hotspot_memory.h"

#include "base/clock.h"
#include "base/hash.h"
#include "process/subject.h"

#include <string.h>

enum {
    WORD = sizeof(uintptr_t),
    BLOB_HEADER_SIZE = 384,
    FREE_SEGMENT = 0xff,
    MOST_HOPS = 4096,
    CALL_SITE_SIZE = 16, /* a PcDesc, which starts with the offsets of its pc and its scope */
    LONGEST_NUMBER = 5,
    FIRST_CONTINUING_BYTE = 192,
};

void hotspot_read_after(struct hotspot_memory *memory, uint64_t time_ns)
{
    if (time_ns >= memory->fresh_since_ns) {
        memory->fresh_since_ns = clock_now();
    }
}

static const uint8_t *block_at(struct hotspot_memory *memory, uintptr_t address)
{
    struct memory_block *block = &memory->blocks[hash_number(address) % CACHED_MEMORY_BLOCKS];
    if (block->address != address || block->fresh_since_ns != memory->fresh_since_ns) {
        block->address = address;
        block->fresh_since_ns = memory->fresh_since_ns;
        block->is_read = address && subject_read(block->bytes, address, sizeof block->bytes);
    }
    return block->is_read ? block->bytes : NULL;
}

static size_t read_some(struct hotspot_memory *memory, void *out, uintptr_t address, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % MEMORY_BLOCK_SIZE;
        const uint8_t *bytes = block_at(memory, address + done - offset);
        if (!bytes) {
            break;
        }
        size_t piece =
            MEMORY_BLOCK_SIZE - offset < size - done ? MEMORY_BLOCK_SIZE - offset : size - done;
        memcpy((uint8_t *)out + done, bytes + offset, piece);
        done += piece;
    }
    return done;
}

static bool read_all(struct hotspot_memory *memory, void *out, uintptr_t address, size_t size)
{
    return read_some(memory, out, address, size) == size;
}

/* Gives 0 for what cannot be read, and for an item that this version lacks. */
static uint64_t read_number(struct hotspot_memory *memory, uintptr_t base, uint64_t offset,
                            size_t size)
{
    uint64_t number = 0;
    return offset != HOTSPOT_LACKS && read_all(memory, &number, base + offset, size) ? number : 0;
}

static uintptr_t read_word(struct hotspot_memory *memory, uintptr_t base, uint64_t offset)
{
    return base ? read_number(memory, base, offset, WORD) : 0;
}

static uint32_t read_u32(struct hotspot_memory *memory, uintptr_t base, uint64_t offset)
{
    return (uint32_t)read_number(memory, base, offset, sizeof(uint32_t));
}

bool hotspot_find_code_cache(struct hotspot_memory *memory)
{
    const uint64_t *of = memory->layout.of;
    /* This stub is made after the heaps, so they are complete. */
    memory->call_stub_return = read_word(memory, of[CALL_STUB_RETURN], 0);
    uintptr_t array = memory->call_stub_return ? read_word(memory, of[CODE_HEAPS], 0) : 0;
    uint32_t count = read_u32(memory, array, of[ARRAY_LENGTH]);
    memory->heap_count = count <= MOST_CODE_HEAPS ? count : 0;
    for (uint32_t i = 0; i < memory->heap_count; i++) {
        uintptr_t heap =
            read_word(memory, read_word(memory, array, of[ARRAY_DATA]), (uint64_t)i * WORD);
        memory->heaps[i] = (struct code_heap){
            .low = read_word(memory, heap, of[HEAP_MEMORY] + of[SPACE_LOW]),
            .high = read_word(memory, heap, of[HEAP_MEMORY] + of[SPACE_HIGH]),
            .segment_map = read_word(memory, heap, of[HEAP_SEGMENT_MAP] + of[SPACE_LOW]),
            .segment_bits = read_u32(memory, heap, of[HEAP_SEGMENT_BITS]) % 32,
        };
    }
    return memory->heap_count > 0;
}

/* A heap's map has a byte for each segment: 0 where a block starts, or else how far back to go. */
static uintptr_t find_block(struct hotspot_memory *memory, const struct code_heap *heap,
                            uintptr_t pc)
{
    uintptr_t segment = (pc - heap->low) >> heap->segment_bits;
    for (int i = 0; i < MOST_HOPS; i++) {
        uint8_t back;
        if (!read_all(memory, &back, heap->segment_map + segment, 1) || back == FREE_SEGMENT ||
            back > segment) {
            break;
        }
        if (back == 0) {
            return heap->low + (segment << heap->segment_bits);
        }
        segment -= back;
    }
    return 0;
}

uintptr_t hotspot_find_blob(struct hotspot_memory *memory, uintptr_t pc)
{
    for (uint32_t i = 0; i < memory->heap_count; i++) {
        const struct code_heap *heap = &memory->heaps[i];
        uintptr_t block = heap->low <= pc && pc < heap->high ? find_block(memory, heap, pc) : 0;
        if (block) {
            return block + memory->layout.of[BLOCK_HEADER_SIZE];
        }
    }
    return 0;
}

static uint64_t field_of(const uint8_t *header, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset <= BLOB_HEADER_SIZE - size) {
        memcpy(&number, header + offset, size);
    }
    return number;
}

bool hotspot_read_blob_name(struct hotspot_memory *memory, const struct hotspot_blob *blob,
                            char name[BLOB_NAME_SIZE])
{
    name[read_some(memory, name, blob->name, BLOB_NAME_SIZE - 1)] = '\0';
    return name[0];
}

bool hotspot_read_blob(struct hotspot_memory *memory, uintptr_t address, struct hotspot_blob *blob)
{
    const uint64_t *of = memory->layout.of;
    uint8_t header[BLOB_HEADER_SIZE] = {0};
    if (!read_some(memory, header, address, sizeof header)) {
        return false;
    }
    uintptr_t code = field_of(header, of[BLOB_CODE_ADDRESS], WORD);
    *blob = (struct hotspot_blob){
        .address = address,
        .name = field_of(header, of[BLOB_NAME], WORD),
        .code = code ? code : address + field_of(header, of[BLOB_CODE_OFFSET], sizeof(int32_t)),
        .method = field_of(header, of[COMPILED_METHOD], WORD),
        .compile_id = (int32_t)field_of(header, of[COMPILED_ID], sizeof(int32_t)),
        .frame_words = (int32_t)field_of(header, of[BLOB_FRAME_SIZE], sizeof(int32_t)),
        /* Later versions have only these two bytes. */
        .frame_complete = (int16_t)field_of(header, of[BLOB_FRAME_COMPLETE], sizeof(int16_t)),
    };
    return true;
}

/* What the compiler records for deoptimising: a sorted list of call sites, each with a chain of
 * scopes, each of which has an index into a list of methods. */
struct debug_tables {
    uintptr_t sites;
    uintptr_t sites_end;
    uintptr_t scopes;
    uintptr_t methods;
};

/* Recent versions keep them outside the code cache. */
static struct debug_tables find_debug_tables(struct hotspot_memory *memory, uintptr_t blob)
{
    const uint64_t *of = memory->layout.of;
    uint32_t sites_offset = read_u32(memory, blob, of[COMPILED_SITES_OFFSET]);
    uintptr_t outside = read_word(memory, blob, of[COMPILED_IMMUTABLE_DATA]);
    if (!outside) {
        return (struct debug_tables){
            blob + sites_offset, blob + read_u32(memory, blob, of[COMPILED_DEPENDENCIES_OFFSET]),
            read_word(memory, blob, of[COMPILED_SCOPES_ADDRESS]),
            blob + read_u32(memory, blob, of[COMPILED_METADATA_OFFSET])};
    }
    uintptr_t scopes = outside + read_u32(memory, blob, of[COMPILED_SCOPES_OFFSET]);
    return (struct debug_tables){outside + sites_offset, scopes, scopes,
                                 read_word(memory, blob, of[BLOB_MUTABLE_DATA]) +
                                     read_u32(memory, blob, of[BLOB_RELOCATION_SIZE])};
}

/* The offset of the site's innermost scope, or 0. */
static uint32_t find_scope(struct hotspot_memory *memory, const struct debug_tables *tables,
                           int64_t pc_offset)
{
    uintptr_t low = 0;
    uintptr_t high = (tables->sites_end - tables->sites) / CALL_SITE_SIZE;
    while (low < high) {
        uintptr_t middle = (low + high) / 2;
        int32_t site[2];
        if (!read_all(memory, site, tables->sites + middle * CALL_SITE_SIZE, sizeof site)) {
            break;
        }
        if (site[0] == pc_offset) {
            return (uint32_t)site[1];
        }
        if (site[0] < pc_offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return 0;
}

/* Six bits further for each byte, as in Pack200. From Java 20 on, every byte is one higher. */
static uint32_t take_number(const uint8_t **at, uint32_t excess)
{
    uint32_t number = 0;
    for (int i = 0; i < LONGEST_NUMBER; i++) {
        uint8_t byte = *(*at)++;
        number += (byte - excess) << 6 * i;
        if (byte < FIRST_CONTINUING_BYTE) {
            break;
        }
    }
    return number;
}

/* A scope starts with the offset of the one around it, and its method's index from 1. */
static uint32_t read_scopes(struct hotspot_memory *memory, const struct debug_tables *tables,
                            uint32_t scope, uint32_t excess,
                            uintptr_t methods[MOST_METHODS_AT_SITE])
{
    uint32_t count = 0;
    uint8_t bytes[2 * LONGEST_NUMBER] = {0};
    while (scope && count < MOST_METHODS_AT_SITE &&
           read_some(memory, bytes, tables->scopes + scope, sizeof bytes)) {
        const uint8_t *at = bytes;
        scope = take_number(&at, excess);
        methods[count] =
            read_word(memory, tables->methods, (take_number(&at, excess) - 1ULL) * WORD);
        if (!methods[count++]) {
            return 0;
        }
    }
    return scope ? 0 : count;
}

uint32_t hotspot_read_inlined(struct hotspot_memory *memory, const struct hotspot_blob *blob,
                              uintptr_t return_address, uintptr_t methods[MOST_METHODS_AT_SITE])
{
    struct debug_tables tables = find_debug_tables(memory, blob->address);
    uint32_t scope = find_scope(memory, &tables, (int64_t)(return_address - blob->code));
    /* Only the right encoding leads to the compiled method itself. */
    for (uint32_t excess = 0; excess <= 1; excess++) {
        uint32_t count = read_scopes(memory, &tables, scope, excess, methods);
        if (count && methods[count - 1] == blob->method) {
            return count;
        }
    }
    return 0;
}

/* Returns its length, cut to fit; or 0 if it is no name. */
static size_t read_symbol(struct hotspot_memory *memory, uintptr_t symbol, char *text, size_t room)
{
    const uint64_t *of = memory->layout.of;
    size_t length = read_number(memory, symbol, of[SYMBOL_LENGTH], sizeof(uint16_t));
    length = length < room ? length : room;
    if (!length || !read_all(memory, text, symbol + of[SYMBOL_TEXT], length)) {
        return 0;
    }
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)text[i] < ' ') {
            return 0;
        }
        text[i] = (char)(text[i] == '/' ? '.' : text[i]);
    }
    return length;
}

bool hotspot_read_method_name(struct hotspot_memory *memory, uintptr_t method,
                              char name[JAVA_NAME_SIZE])
{
    const uint64_t *of = memory->layout.of;
    uintptr_t constant_part = read_word(memory, method, of[METHOD_CONSTANT_PART]);
    uintptr_t pool = read_word(memory, constant_part, of[METHOD_POOL]);
    uintptr_t class_name =
        read_word(memory, read_word(memory, pool, of[POOL_HOLDER]), of[CLASS_NAME]);
    size_t length = class_name ? read_symbol(memory, class_name, name, JAVA_NAME_SIZE / 2) : 0;
    if (!length) {
        return false;
    }
    name[length++] = '.';
    uint64_t index = read_number(memory, constant_part, of[METHOD_NAME_INDEX], sizeof(uint16_t));
    size_t rest = read_symbol(memory, read_word(memory, pool, of[POOL_HEADER_SIZE] + index * WORD),
                              name + length, JAVA_NAME_SIZE - 1 - length);
    name[length + rest] = '\0';
    return rest > 0;
}
