#include "process/go_table.h"

#include <string.h>

#define MAGIC_SINCE_1_18 UINT32_C(0xfffffff0)
#define MAGIC_SINCE_1_20 UINT32_C(0xfffffff1)

enum {
    /* In a function's entry. Go 1.20 put a line number before the flags. */
    NAME_OFFSET = 4,
    FRAME_SIZES_OFFSET = 16,
    FLAGS_OFFSET_IN_1_18 = 37,
    FLAGS_OFFSET_SINCE_1_20 = 41,
    FLAG_OUTERMOST = 1,
    FLAG_SWITCHES_STACK = 2,

    INDEX_ROW_SIZE = 2 * sizeof(uint32_t),
    TEXT_WORD_OF_MODULE_DATA = 22,
    NAME_PIECE_SIZE = 64,
    LONGEST_NUMBER = 5,
};

struct header {
    uint32_t magic;
    uint16_t zero;
    uint8_t instruction_size;
    uint8_t word_size;
    uint64_t function_count;
    uint64_t file_count;
    uint64_t text;
    uint64_t names; /* this one and the rest count from the header */
    uint64_t units;
    uint64_t files;
    uint64_t value_tables;
    uint64_t functions;
};

static uint32_t read_u32(const struct image *image, uint64_t address)
{
    uint32_t value;
    return image_read(image, address, &value, sizeof value) ? value : 0;
}

/* Go 1.26 leaves that out of the header, and gives the runtime's module data a section. */
static uint64_t text_from_module_data(const struct image *image, uint64_t header_address)
{
    Elf64_Shdr section;
    uint64_t words[TEXT_WORD_OF_MODULE_DATA + 1];
    bool is_read = image_find_section(image, ".go.module", &section) &&
                   image_read(image, section.sh_addr, words, sizeof words);
    return is_read && words[0] == header_address ? words[TEXT_WORD_OF_MODULE_DATA] : 0;
}

static bool take_header(struct go_table *table, const struct image *image, uint64_t address)
{
    struct header header;
    uint64_t offset;
    if (!image_read(image, address, &header, sizeof header) ||
        (header.magic != MAGIC_SINCE_1_18 && header.magic != MAGIC_SINCE_1_20) || header.zero ||
        !header.instruction_size || header.word_size != sizeof(uint64_t) ||
        header.function_count > INT32_MAX ||
        !image_offset_of(image, address + header.functions + header.function_count * INDEX_ROW_SIZE,
                         &offset)) {
        return false;
    }
    table->text = header.text ? header.text : text_from_module_data(image, address);
    table->function_count = image_is_code(image, table->text) ? (uint32_t)header.function_count : 0;
    table->instruction_size = header.instruction_size;
    table->flags_offset =
        header.magic == MAGIC_SINCE_1_18 ? FLAGS_OFFSET_IN_1_18 : FLAGS_OFFSET_SINCE_1_20;
    table->names = address + header.names;
    table->frame_sizes = address + header.value_tables;
    table->functions = address + header.functions;
    return table->function_count > 0;
}

/* An external linker merges the table of a position-independent program with other data. */
static void seek(struct go_table *table, const struct image *image)
{
    table->is_sought = true;
    Elf64_Shdr section;
    if (!image_find_section(image, ".go.buildinfo", &section)) {
        return;
    }
    if (image_find_section(image, ".gopclntab", &section) ||
        image_find_section(image, ".data.rel.ro.gopclntab", &section)) {
        take_header(table, image, section.sh_addr);
    } else if (image_find_section(image, ".data.rel.ro", &section)) {
        uint64_t offset;
        for (uint64_t at = section.sh_addr;
             at - section.sh_addr < section.sh_size && image_offset_of(image, at, &offset) &&
             !take_header(table, image, at);
             at += sizeof(uint64_t)) {
        }
    }
    table->is_unknown = table->function_count == 0;
}

/* The index has each function's start and the offset of its entry, and then the end of the last. */
static uint64_t index_address(const struct go_table *table, uint32_t number)
{
    return table->functions + (uint64_t)number * INDEX_ROW_SIZE;
}

static uint64_t start_of(const struct go_table *table, const struct image *image, uint32_t number)
{
    return table->text + read_u32(image, index_address(table, number));
}

static struct go_function function_numbered(const struct go_table *table, const struct image *image,
                                            uint32_t number)
{
    uint32_t entry = read_u32(image, index_address(table, number) + sizeof(uint32_t));
    return (struct go_function){start_of(table, image, number), start_of(table, image, number + 1),
                                table->functions + entry};
}

bool go_find_function(struct go_table *table, const struct image *image, uint64_t address,
                      struct go_function *function)
{
    if (!table->is_sought) {
        seek(table, image);
    }
    if (table->function_count == 0) {
        return false;
    }
    uint32_t low = 0;
    uint32_t high = table->function_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(start_of(table, image, middle) <= address ? &low : &high) = middle;
    }
    *function = function_numbered(table, image, low);
    return function->start <= address && address < function->end;
}

size_t go_read_name(const struct go_table *table, const struct image *image,
                    const struct go_function *function, char name[FORMAT_MAX_STRING])
{
    uint64_t address = table->names + read_u32(image, function->entry + NAME_OFFSET);
    size_t length = 0;
    for (size_t piece = NAME_PIECE_SIZE;
         piece == NAME_PIECE_SIZE && length + NAME_PIECE_SIZE < FORMAT_MAX_STRING;
         length += piece) {
        image_read(image, address + length, name + length, NAME_PIECE_SIZE);
        piece = strnlen(name + length, NAME_PIECE_SIZE);
    }
    name[length] = '\0';
    return length;
}

static uint32_t take_number(const struct image *image, uint64_t *address)
{
    uint8_t bytes[LONGEST_NUMBER];
    image_read(image, *address, bytes, sizeof bytes);
    uint32_t number = 0;
    for (size_t i = 0; i < sizeof bytes; i++) {
        number |= (uint32_t)(bytes[i] & 0x7f) << 7 * i;
        ++*address;
        if (bytes[i] < 0x80) {
            break;
        }
    }
    return number;
}

/* Where a call leaves the return address in a register, Go saves it at the bottom of the frame. */
static rule_id rule_for_frame(uint32_t frame_size)
{
    if (frame_size >= 1U << (SOURCE_OFFSET_BITS - 2)) {
        return RULE_UNUSABLE;
    }
    struct source pc = source_make(BASE_CALLER_SP, -CPU_CALL_PUSH_SIZE, true);
    if (CPU_CALL_PUSH_SIZE == 0) {
        pc = frame_size ? source_make(CPU_SP, 0, true) : source_make(CPU_RETURN_BASE, 0, false);
    }
    struct rule rule =
        rule_make(source_make(CPU_SP, (int)frame_size + CPU_CALL_PUSH_SIZE, false), pc);
    if (frame_size) { /* on x86-64, any frame starts with the caller's frame pointer */
        rule.saved[0] = CPU_CALL_PUSH_SIZE
                            ? source_make(BASE_CALLER_SP, -2 * CPU_CALL_PUSH_SIZE, true)
                            : source_make(BASE_UNKNOWN, 0, false);
    }
    return rule_intern(&rule);
}

static uint8_t flags_of(const struct go_table *table, const struct image *image,
                        const struct go_function *function)
{
    uint8_t flags;
    image_read(image, function->entry + table->flags_offset, &flags, sizeof flags);
    return flags;
}

static bool is_named(const struct go_table *table, const struct image *image,
                     const struct go_function *function, const char *wanted)
{
    char name[FORMAT_MAX_STRING];
    go_read_name(table, image, function, name);
    return strcmp(name, wanted) == 0;
}

uint64_t go_find_systemstack(struct go_table *table, const struct image *image)
{
    if (!table->is_sought) {
        seek(table, image);
    }
    for (uint32_t i = 0; i < table->function_count; i++) {
        struct go_function function = function_numbered(table, image, i);
        if (flags_of(table, image, &function) & FLAG_SWITCHES_STACK &&
            is_named(table, image, &function, "runtime.systemstack")) {
            return function.start;
        }
    }
    return 0;
}

/* A stretch of a function over which its frame has one size. */
struct stretch {
    uint64_t cursor; /* 0: there are no more */
    uint64_t start;
    uint64_t end;
    uint32_t frame_size;
};

static struct stretch before_first_stretch(const struct go_table *table, const struct image *image,
                                           const struct go_function *function)
{
    uint32_t offset = read_u32(image, function->entry + FRAME_SIZES_OFFSET);
    return (struct stretch){offset ? table->frame_sizes + offset : 0, 0, function->start,
                            UINT32_MAX};
}

/* The sizes are pairs of a change, in zigzag form from -1, and how many instructions it holds for.
 */
static bool next_stretch(const struct go_table *table, const struct image *image,
                         const struct go_function *function, struct stretch *stretch)
{
    if (!stretch->cursor || stretch->end == function->end) {
        return false;
    }
    uint32_t change = take_number(image, &stretch->cursor);
    uint64_t length = (uint64_t)take_number(image, &stretch->cursor) * table->instruction_size;
    if (!change || !length) {
        return false;
    }
    stretch->frame_size += change & 1 ? ~(change >> 1) : change >> 1;
    stretch->start = stretch->end;
    stretch->end = length < function->end - stretch->end ? stretch->end + length : function->end;
    return true;
}

uint32_t go_frame_size(const struct go_table *table, const struct image *image,
                       const struct go_function *function, uint64_t address)
{
    struct stretch stretch = before_first_stretch(table, image, function);
    while (next_stretch(table, image, function, &stretch)) {
        if (address < stretch.end) {
            return stretch.frame_size;
        }
    }
    return 0;
}

static void add_rule(struct rule_batch *batch, const struct code_range *range, uintptr_t start,
                     uintptr_t end, rule_id rule)
{
    start = start > range->start ? start : range->start;
    end = end < range->end ? end : range->end;
    if (start < end) {
        rule_batch_add(batch, start - range->start, end - range->start, rule);
    }
}

/* After mcall and morestack the scheduler's stack starts afresh, and nothing will return there. */
void go_learn_function(const struct go_table *table, const struct image *image,
                       const struct go_function *function, struct code_range *range)
{
    uint8_t flags = flags_of(table, image, function);
    bool is_root = flags & FLAG_OUTERMOST;
    if (!is_root && flags & FLAG_SWITCHES_STACK) {
        is_root = is_named(table, image, function, "runtime.mcall") ||
                  is_named(table, image, function, "runtime.morestack");
        if (!is_root) {
            return;
        }
    }
    struct rule_batch batch;
    if (!rule_batch_begin(&batch, &range->rules)) {
        return;
    }
    struct stretch stretch = before_first_stretch(table, image, function);
    while (!is_root && next_stretch(table, image, function, &stretch)) {
        add_rule(&batch, range, image->bias + stretch.start, image->bias + stretch.end,
                 rule_for_frame(stretch.frame_size));
    }
    add_rule(&batch, range, image->bias + stretch.end, image->bias + function->end,
             is_root ? RULE_ROOT : RULE_UNUSABLE);
    rule_batch_end(&batch);
}
