#include "preload/program_image.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 32, /* of those that are asked for */
    LONGEST_HASH_CHAIN = 1000,
    MOST_DYNAMIC_ENTRIES = 10000,
    MOST_STRING_BYTES = 1 << 20,
};

static void move_window(struct program_image *image, uint64_t offset)
{
    long size = syscall(SYS_pread64, image->fd, image->window, sizeof image->window, offset);
    image->window_offset = offset;
    image->window_size = size > 0 ? (size_t)size : 0;
}

const char *program_image_bytes(struct program_image *image, uint64_t offset, size_t size)
{
    if (offset < image->window_offset || size > image->window_size ||
        offset - image->window_offset > image->window_size - size) {
        move_window(image, offset);
    }
    return size <= image->window_size ? image->window + (offset - image->window_offset) : NULL;
}

const char *program_image_text(struct program_image *image, uint64_t offset)
{
    move_window(image, offset);
    return memchr(image->window, '\0', image->window_size) ? image->window : NULL;
}

/* `place` is an offset in the file, or an address in this process. */
static bool copy_from(struct program_image *image, uint64_t place, void *out, size_t size)
{
    const void *bytes =
        image->fd < 0 ? (const void *)(uintptr_t)place : program_image_bytes(image, place, size);
    if (bytes) {
        memcpy(out, bytes, size);
    }
    return bytes != NULL;
}

static bool read_segment(struct program_image *image, size_t index, Elf64_Phdr *segment)
{
    return index < image->segment_count &&
           copy_from(image, image->segments + index * sizeof *segment, segment, sizeof *segment);
}

static uint64_t place_of_segment(const struct program_image *image, const Elf64_Phdr *segment)
{
    return image->fd < 0 ? image->bias + segment->p_vaddr : segment->p_offset;
}

/* Returns 0 unless all `size` bytes are in one loaded segment. */
static uint64_t place_of_address(struct program_image *image, uint64_t address, uint64_t size)
{
    Elf64_Phdr segment;
    for (size_t i = 0; address && read_segment(image, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && size <= segment.p_filesz &&
            address - segment.p_vaddr <= segment.p_filesz - size) {
            return place_of_segment(image, &segment) + (address - segment.p_vaddr);
        }
    }
    return 0;
}

static void note_dynamic_entry(struct program_image *image, const Elf64_Dyn *entry)
{
    /* The loader adds the bias to these in place, unless they are read-only. */
    uint64_t address = entry->d_un.d_ptr - (entry->d_un.d_ptr >= image->bias ? image->bias : 0);
    image->strings = entry->d_tag == DT_STRTAB ? address : image->strings;
    image->symbols = entry->d_tag == DT_SYMTAB ? address : image->symbols;
    image->gnu_hash = entry->d_tag == DT_GNU_HASH ? address : image->gnu_hash;
    image->strings_size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : image->strings_size;
    image->needs_libraries |= entry->d_tag == DT_NEEDED;
    image->has_c_start_up |= entry->d_tag == DT_INIT;
    image->has_soname |= entry->d_tag == DT_SONAME;
}

void program_image_survey(struct program_image *image)
{
    uint64_t dynamic = 0;
    Elf64_Phdr segment;
    for (size_t i = 0; read_segment(image, i, &segment); i++) {
        dynamic = segment.p_type == PT_DYNAMIC ? place_of_segment(image, &segment) : dynamic;
        image->loader_offset =
            segment.p_type == PT_INTERP ? segment.p_offset : image->loader_offset;
    }
    Elf64_Dyn entry;
    for (size_t i = 0; dynamic && i < MOST_DYNAMIC_ENTRIES; i++) {
        if (!copy_from(image, dynamic + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL) {
            break;
        }
        note_dynamic_entry(image, &entry);
    }
}

static bool has_bytes_at(struct program_image *image, uint64_t place, const char *bytes,
                         size_t size)
{
    char found[LONGEST_NAME];
    return size <= sizeof found && copy_from(image, place, found, size) &&
           memcmp(found, bytes, size) == 0;
}

/* Go's linker opens the data with the build's description, and writes a note with the build id.
 * Either will do, as the id can be turned off, and the description is only a habit. */
bool program_image_is_go(struct program_image *image)
{
    static const char description[] = "\xff Go buildinf:";
    static const char note_name[] = "Go";
    Elf64_Phdr segment;
    for (size_t i = 0; read_segment(image, i, &segment); i++) {
        uint64_t place = place_of_segment(image, &segment);
        bool is_data = segment.p_type == PT_LOAD && segment.p_flags & PF_W;
        if (segment.p_filesz >= sizeof description &&
            ((is_data && has_bytes_at(image, place, description, strlen(description))) ||
             (segment.p_type == PT_NOTE &&
              has_bytes_at(image, place + sizeof(Elf64_Nhdr), note_name, sizeof note_name)))) {
            return true;
        }
    }
    return false;
}

static bool is_symbol(struct program_image *image, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    uint64_t place = place_of_address(image, image->symbols + index * sizeof symbol, sizeof symbol);
    if (!place || !copy_from(image, place, &symbol, sizeof symbol) ||
        symbol.st_shndx == SHN_UNDEF) {
        return false;
    }
    place = place_of_address(image, image->strings + symbol.st_name, strlen(name) + 1);
    return place && has_bytes_at(image, place, name, strlen(name) + 1);
}

bool program_image_exports(struct program_image *image, const char *symbol)
{
    struct {
        uint32_t bucket_count;
        uint32_t first_symbol;
        uint32_t filter_words;
        uint32_t filter_shift;
    } table;
    uint64_t place = place_of_address(image, image->gnu_hash, sizeof table);
    if (!place || !copy_from(image, place, &table, sizeof table) || table.bucket_count == 0) {
        return false;
    }
    uint32_t hash = 5381;
    for (const char *each = symbol; *each; each++) {
        hash = hash * 33 + (uint8_t)*each;
    }
    uint64_t buckets = place + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + table.bucket_count * sizeof(uint32_t);
    uint32_t index;
    if (!copy_from(image, buckets + hash % table.bucket_count * sizeof index, &index,
                   sizeof index) ||
        index == 0 || index < table.first_symbol) {
        return false;
    }
    uint32_t link = 0; /* a hash, whose lowest bit ends the chain */
    for (int i = 0; i < LONGEST_HASH_CHAIN && !(link & 1); i++, index++) {
        if (!copy_from(image, chains + (index - table.first_symbol) * sizeof link, &link,
                       sizeof link)) {
            return false;
        }
        if ((link | 1) == (hash | 1) && is_symbol(image, index, symbol)) {
            return true;
        }
    }
    return false;
}

bool program_image_names(struct program_image *image, const char *symbol)
{
    size_t size = strlen(symbol) + 1;
    uint64_t place = place_of_address(image, image->strings, image->strings_size);
    for (size_t at = 0; place && at + size <= image->strings_size && at < MOST_STRING_BYTES; at++) {
        if (has_bytes_at(image, place + at, symbol, size)) {
            return true;
        }
    }
    return false;
}
