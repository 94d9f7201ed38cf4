#include "process/frame_index.h"

#include "base/memory.h"
#include "base/safe_read.h"
#include "unwind/learner.h"

#include <string.h>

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

static void make(struct frame_index *index, const struct image *image)
{
    uint64_t address = (image->end / SMALLEST_PAGE + 2) * SMALLEST_PAGE;
    Elf64_Shdr section;
    if (address - image->start > INT32_MAX || !image_find_section(image, ".eh_frame", &section)) {
        return;
    }
    uint32_t count = list_entries(image, &section, address, NULL, INT32_MAX);
    /* With a spare row, as libunwind reads whole words. */
    index->size = sizeof *index->content + (count + 1) * sizeof(struct index_row);
    index->content = count ? memory_alloc(index->size) : NULL;
    if (index->content) {
        count = list_entries(image, &section, address, index->content->rows, count);
        sort_rows(index->content->rows, count);
        index->content->header = (struct frame_header){
            FRAME_HEADER_VERSION, ENCODING_4_BYTES, ENCODING_4_BYTES, ENCODING_TABLE, 0, count};
        index->address = address;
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
