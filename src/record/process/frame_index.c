#include "process/frame_index.h"

#include "base/memory.h"
#include "base/safe_read.h"
#include "unwind/learner.h"

#include <string.h>

enum { LARGEST_DEBUG_FRAME = 64 * 1024 * 1024 };

/* Both count from the index. */
struct index_row {
    int32_t function;
    int32_t entry;
};

struct frame_index_content {
    struct frame_header header;
    struct index_row rows[];
};

/* Takes an entry to give its function's start in four bytes that count from themselves, as
 * compilers do. Where that is wrong the row is merely of no use, since libunwind checks the entry.
 * `rows` may be NULL. Returns how many there are, up to `limit`. */
static uint32_t list_entries(const struct image *image, const Elf64_Shdr *section, uint64_t base,
                             struct index_row *rows, uint32_t limit)
{
    uint32_t count = 0;
    struct {
        uint32_t length;
        uint32_t common_entry; /* 0: this is one */
        int32_t function;
    } entry;
    for (uint64_t at = section->sh_addr;
         count < limit && at - section->sh_addr < section->sh_size &&
         image_read(image, at, &entry, sizeof entry) && entry.length > 0;
         at += sizeof entry.length + entry.length) {
        uint64_t function = at + 2 * sizeof(uint32_t) + (uint64_t)(int64_t)entry.function;
        if (entry.common_entry && image_is_code(image, function)) {
            if (rows) {
                rows[count] = (struct index_row){(int32_t)(function - base), (int32_t)(at - base)};
            }
            count++;
        }
    }
    return count;
}

/* Shell's sort, since qsort would call the host's malloc. */
static void sort_rows(struct index_row *rows, uint32_t count)
{
    for (uint32_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (uint32_t i = gap; i < count; i++) {
            struct index_row row = rows[i];
            uint32_t place = i;
            for (; place >= gap && rows[place - gap].function > row.function; place -= gap) {
                rows[place] = rows[place - gap];
            }
            rows[place] = row;
        }
    }
}

static uint64_t address_past(const struct image *image)
{
    return (image->end / SMALLEST_PAGE + 2) * SMALLEST_PAGE;
}

static void finish(struct frame_index *index, uint64_t address, uint32_t count)
{
    sort_rows(index->content->rows, count);
    index->content->header = (struct frame_header){
        FRAME_HEADER_VERSION, ENCODING_4_BYTES, ENCODING_4_BYTES, ENCODING_TABLE, 0, count};
    index->address = address;
}

static void make(struct frame_index *index, const struct image *image)
{
    uint64_t address = address_past(image);
    Elf64_Shdr section;
    if (address - image->start > INT32_MAX || !image_find_section(image, ".eh_frame", &section)) {
        return;
    }
    uint32_t count = list_entries(image, &section, address, NULL, INT32_MAX);
    /* With a spare row, as libunwind reads whole words. */
    index->size = sizeof *index->content + (count + 1) * sizeof(struct index_row);
    index->content = count ? memory_alloc(index->size) : NULL;
    if (index->content) {
        finish(index, address, list_entries(image, &section, address, index->content->rows, count));
    }
}

uint64_t frame_index_address(struct frame_index *index, const struct image *image)
{
    if (!index->is_sought) {
        index->is_sought = true;
        make(index, image);
    }
    return index->address;
}

/* How a function's entry starts in .debug_frame. A common entry has only the first two. */
struct debug_entry {
    uint32_t length;
    uint32_t common_entry; /* its offset in the section; all ones: this is one */
    uint64_t function;
};

/* Version 4 has two more bytes after its text, for sizes that never vary. */
static void convert_common_entry(uint8_t *content, size_t size)
{
    size_t text_end = size ? 2 + strnlen((const char *)content + 1, size - 1) : 0;
    if (text_end + 2 <= size && content[0] == 4) {
        content[0] = 3;
        memmove(content + text_end, content + text_end + 2, size - text_end - 2);
        memset(content + size - 2, 0, 2); /* instructions that do nothing */
    }
}

/* In .eh_frame, a common entry is marked by 0, and others say how far back theirs is. Converts the
 * copy at `start` in the index to that, and returns how many rows it has filled in. */
static uint32_t convert_entries(struct frame_index *index, const struct image *image, size_t start,
                                size_t size)
{
    uint8_t *copy = (uint8_t *)index->content + start;
    uint32_t count = 0;
    struct debug_entry entry;
    for (size_t at = 0; at + sizeof entry <= size; at += sizeof entry.length + entry.length) {
        memcpy(&entry, copy + at, sizeof entry);
        if (entry.length < sizeof entry - sizeof entry.length ||
            entry.length > size - at - sizeof entry.length) {
            break;
        }
        bool is_common = entry.common_entry == UINT32_MAX;
        uint32_t back = is_common ? 0 : (uint32_t)(at + sizeof entry.length) - entry.common_entry;
        memcpy(copy + at + sizeof entry.length, &back, sizeof back);
        if (is_common) {
            convert_common_entry(copy + at + offsetof(struct debug_entry, function),
                                 entry.length - sizeof back);
        } else if (entry.function && image_is_code(image, entry.function)) { /* else discarded */
            index->content->rows[count++] = (struct index_row){
                (int32_t)(entry.function - address_past(image)), (int32_t)(start + at)};
        }
    }
    return count;
}

static void copy_debug_frames(struct frame_index *index, const struct image *image)
{
    Elf64_Shdr section;
    if (address_past(image) - image->start > INT32_MAX ||
        !image_find_section(image, ".debug_frame", &section) || section.sh_type == SHT_NOBITS ||
        section.sh_size > LARGEST_DEBUG_FRAME) {
        return;
    }
    index->is_compressed = section.sh_flags & SHF_COMPRESSED;
    size_t most_rows = section.sh_size / sizeof(struct debug_entry);
    size_t start = sizeof *index->content + most_rows * sizeof(struct index_row);
    index->size = start + section.sh_size + 2 * sizeof(uint64_t); /* libunwind reads whole words */
    index->content = index->is_compressed ? NULL : memory_alloc(index->size);
    if (index->content && image_read_file(image, section.sh_offset,
                                          (uint8_t *)index->content + start, section.sh_size)) {
        finish(index, address_past(image), convert_entries(index, image, start, section.sh_size));
    }
}

/* Its entries have whole addresses, so they must follow the module when that moves. */
uint64_t frame_index_of_debug_frames(struct frame_index *index, const struct image *image)
{
    if (!index->is_sought) {
        index->is_sought = true;
        copy_debug_frames(index, image);
    }
    if (index->content && index->address && index->bias != image->bias) {
        index->bias = image->bias;
        for (uint32_t i = 0; i < index->content->header.count; i++) {
            struct index_row row = index->content->rows[i];
            uint64_t function = image->bias + index->address + (uint64_t)(int64_t)row.function;
            memcpy((uint8_t *)index->content + row.entry + offsetof(struct debug_entry, function),
                   &function, sizeof function);
        }
    }
    return index->address;
}

bool frame_index_read(const struct frame_index *index, uint64_t address, void *out, size_t size)
{
    uint64_t offset = address - index->address;
    if (!index->content || offset > index->size || size > index->size - offset) {
        return false;
    }
    memcpy(out, (const uint8_t *)index->content + offset, size);
    return true;
}

void frame_index_release(struct frame_index *index)
{
    memory_free(index->content, index->size);
    *index = (struct frame_index){0};
}
