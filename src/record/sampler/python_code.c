#include "sampler/python_code.h"

#include "base/hash.h"
#include "base/safe_read.h"

enum {
    ALIGNMENT_BITS = 3,
    LARGEST_TEXT_HEADER = 72,
    TEXT_WIDTH_MASK = 7,
    TEXT_IS_COMPACT = 1 << 3,
    TEXT_IS_ASCII = 1 << 4,
    FIRST_ESCAPED_BYTE = 0xdc80, /* how Python holds the bytes of a path that are not UTF-8 */
};

struct python python;

/* The first copy stands for all code that finds no room, so that the cache can lead to it too. */
void python_store_prepare(struct python_store *store)
{
    *(struct python_code *)store->copies = (struct python_code){
        .bytecode_size = UINT32_MAX, .log = {.kind = FUNCTION_SCRIPT, .name = "[unknown]"}};
    atomic_init(&store->used, sizeof(struct python_code));
}

static uint8_t *put_utf8(uint8_t *out, uint32_t character)
{
    if (character < 0x80 || character - FIRST_ESCAPED_BYTE < 0x80) {
        *out++ = (uint8_t)character;
        return out;
    }
    int following = 1 + (character >= 0x800) + (character >= 0x10000);
    *out++ = (uint8_t)(0xff80U >> following | character >> 6 * following);
    while (following-- > 0) {
        *out++ = (uint8_t)(0x80 | (character >> 6 * following & 0x3f));
    }
    return out;
}

/* Writes a str as UTF-8, and returns what follows its final 0, or NULL if it is unreadable. */
static uint8_t *copy_text(const struct python_layout *layout, uintptr_t address,
                          struct python_code_draft *draft, uint8_t *out)
{
    uint8_t header[LARGEST_TEXT_HEADER];
    if (!python_read(header, address, layout->text_ascii_data)) {
        return NULL;
    }
    uint32_t state = python_int(header, layout->text_state) >> layout->text_kind_bit;
    size_t width = state & TEXT_WIDTH_MASK;
    size_t length = python_word(header, layout->object_size);
    length = length < PYTHON_MAX_TEXT ? length : PYTHON_MAX_TEXT;
    uintptr_t data = address + layout->text_compact_data;
    if (!(state & TEXT_IS_COMPACT)) { /* an instance of a subclass points to its characters */
        data = python_read_word(data);
    } else if (state & TEXT_IS_ASCII) {
        data = address + layout->text_ascii_data;
    }
    if (width == 0 || width > sizeof(uint32_t) ||
        !python_read(draft->characters, data, length * width)) {
        return NULL;
    }
    const uint8_t *bytes = (const uint8_t *)draft->characters;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        for (size_t j = 0; j < width; j++) { /* little-endian */
            character |= (uint32_t)*bytes++ << 8 * j;
        }
        out = put_utf8(out, character);
    }
    *out = 0;
    return out + 1;
}

static struct python_code *find(struct python_code *code, uint64_t hash)
{
    while (code && code->hash != hash) {
        code = code->next;
    }
    return code;
}

/* Two threads may both add the same code, which costs only its room. */
static struct python_code *find_or_add(const struct python_code *model, const uint8_t *content,
                                       size_t size)
{
    struct python_store *store = python.store;
    _Atomic(struct python_code *) *bucket = &store->buckets[model->hash % PYTHON_BUCKETS];
    struct python_code *first = atomic_load_explicit(bucket, memory_order_acquire); /* see below */
    struct python_code *code = find(first, model->hash);
    if (code) {
        return code;
    }
    size_t room = (sizeof *code + size + _Alignof(struct python_code) - 1) &
                  ~(_Alignof(struct python_code) - 1);
    /* Relaxed: it only shares out the room. */
    size_t offset = atomic_fetch_add_explicit(&store->used, room, memory_order_relaxed);
    if (offset + room > PYTHON_STORE_SIZE) {
        return (struct python_code *)store->copies;
    }
    code = (struct python_code *)(store->copies + offset);
    *code = *model;
    unchecked_copy(code->content, (uintptr_t)content, size);
    code->log.name = (const char *)code->content + (model->log.name - (const char *)content);
    code->log.file = (const char *)code->content + (model->log.file - (const char *)content);
    do { /* the release pairs with the load above */
        code->next = first;
    } while (!atomic_compare_exchange_weak_explicit(bucket, &first, code, memory_order_acq_rel,
                                                    memory_order_acquire));
    return code;
}

/* Before 3.13, a half-built chain may lead to a freed object, whose type is still there. The
 * allocator has put NULL or a pointer in place of its reference count. */
static bool is_living_code(const struct python_layout *layout, const uint8_t *object)
{
    uintptr_t references = python_word(object, 0);
    return python_word(object, layout->object_type) == (uintptr_t)PyCode_Type &&
           (!layout->c_frame_previous || (references > 0 && references <= UINT32_MAX));
}

static struct python_code *copy_code(const struct python_layout *layout, uintptr_t address,
                                     struct python_code_draft *draft)
{
    const uint8_t *object = draft->object;
    if (!python_read(draft->object, address, layout->code_bytecode) ||
        !is_living_code(layout, object)) {
        return NULL;
    }
    uintptr_t table = python_word(object, layout->code_line_table);
    size_t table_size;
    if (!python_read(&table_size, table + layout->object_size, sizeof table_size)) {
        return NULL;
    }
    table_size = table_size < PYTHON_MAX_LINE_TABLE ? table_size : PYTHON_MAX_LINE_TABLE;
    uintptr_t name_object = python_word(object, layout->code_name);
    uintptr_t file_object = python_word(object, layout->code_file);
    uint8_t *name = draft->content + table_size;
    uint8_t *file = copy_text(layout, name_object, draft, name);
    uint8_t *end = file ? copy_text(layout, file_object, draft, file) : NULL;
    if (!end || !python_read(draft->content, table + layout->bytes_data, table_size)) {
        return NULL;
    }
    struct python_code model = {
        .bytecode_size = (uint32_t)(2 * python_word(object, layout->object_size)),
        .line_table_size = (uint32_t)table_size,
        .log = {.kind = FUNCTION_SCRIPT,
                .name = (const char *)name,
                .file = (const char *)file,
                .line = python_int(object, layout->code_first_line)},
    };
    /* From 3.13 on, a frame of this code lies between __init__ and its caller. */
    model.is_hidden = model.log.line == 0 && name_object == file_object;
    size_t size = (size_t)(end - draft->content);
    model.hash = hash_bytes(hash_number((uint64_t)model.bytecode_size << 32 | model.log.line),
                            draft->content, size);
    return find_or_add(&model, draft->content, size);
}

static _Atomic uint64_t *cache_entry(uintptr_t address)
{
    return &python.store->cache[(address >> ALIGNMENT_BITS) % (1 << PYTHON_CACHE_BITS)];
}

/* Never 0, which is an empty entry's. */
static uint32_t cache_tag(uintptr_t address)
{
    return ~(uint32_t)(address >> (ALIGNMENT_BITS + PYTHON_CACHE_BITS));
}

/* The object may die while it is being copied. One side fills the entry and then checks the count
 * of deaths; the other raises the count and then checks the entry. Both use sequentially consistent
 * order, so at least one of them clears it. */
uint64_t python_code_deaths(void)
{
    return atomic_load(&python.store->deaths);
}

void python_code_forget(uintptr_t address)
{
    atomic_fetch_add(&python.store->deaths, 1);
    if (atomic_load(cache_entry(address)) >> 32 == cache_tag(address)) {
        atomic_store(cache_entry(address), 0);
    }
}

struct python_code *python_code_at(const struct python_layout *layout, uintptr_t address,
                                   uint64_t deaths, struct python_code_draft *draft)
{
    if (address % (1 << ALIGNMENT_BITS)) {
        return NULL;
    }
    uint64_t entry = atomic_load(cache_entry(address));
    if (entry >> 32 == cache_tag(address)) {
        return (struct python_code *)(python.store->copies + (uint32_t)entry);
    }
    struct python_code *code = copy_code(layout, address, draft);
    if (code && python_code_deaths() == deaths) {
        uint64_t offset = (uint64_t)((uint8_t *)code - python.store->copies);
        atomic_store(cache_entry(address), (uint64_t)cache_tag(address) << 32 | offset);
        if (python_code_deaths() != deaths) {
            atomic_store(cache_entry(address), 0);
        }
    }
    return code;
}

bool python_code_has_overflowed(void)
{
    return atomic_load_explicit(&python.store->used, memory_order_relaxed) > PYTHON_STORE_SIZE;
}
