#include "process/image.h"

#include "base/memory.h"
#include "process/subject.h"
#include "unwind/code_map.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 1024,
    CACHED_BLOCKS = 512,
    MAX_PROGRAM_HEADERS = 64,
    MAX_NOTES = 32,
    LONGEST_SECTION_NAME = 32,
};

/* No module has this much, and sums of such numbers cannot overflow. */
#define MAX_EXTENT (UINT64_C(1) << 47)

struct block {
    uint64_t serial;
    uint64_t offset;
    size_t size;
    uint8_t bytes[BLOCK_SIZE];
};

LARGE_VARIABLE static struct block cache[CACHED_BLOCKS];
static uint64_t last_serial;

static size_t read_from_file(const struct own_fd *file, uint64_t offset, void *out, size_t size)
{
    long got = own_fd_is_usable(file) ? syscall(SYS_pread64, file->number, out, size, offset) : 0;
    return got < 0 ? 0 : (size_t)got;
}

static bool file_matches(const struct image *image)
{
    uint8_t first_bytes[FINGERPRINTED_SIZE] = {0};
    read_from_file(&image->file, 0, first_bytes, sizeof first_bytes);
    return fingerprint_of(first_bytes) == image->fingerprint;
}

bool image_is_still_mapped(const struct image *image)
{
    uint8_t first_bytes[FINGERPRINTED_SIZE];
    return subject_read(first_bytes, image->mapped_at, sizeof first_bytes) &&
           fingerprint_of(first_bytes) == image->fingerprint;
}

bool image_try_file(struct image *image, const char *path)
{
    /* The name may lead to a FIFO or a terminal by now. */
    image->file = own_fd_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (image->file.number >= 0 && !file_matches(image)) {
        own_fd_close(&image->file);
    }
    return image->file.number >= 0;
}

void image_close(struct image *image)
{
    own_fd_close(&image->file);
}

static size_t read_from_memory(const struct image *image, uint64_t offset, void *out, size_t size)
{
    if (image->segment_count == 0) { /* only the headers are read at this stage */
        return subject_read_some(out, image->mapped_at + offset, size);
    }
    /* Two segments can share a block of the file. Each is mapped in whole pages, so either serves,
     * but the earlier one is the read-only one. */
    for (uint32_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];
        if (offset + BLOCK_SIZE > segment->offset &&
            offset < segment->offset + segment->file_size) {
            uintptr_t address = image->bias + segment->address + offset - segment->offset;
            return subject_read_some(out, address, size);
        }
    }
    return 0;
}

static size_t read_some(const struct image *image, uint64_t offset, void *out, size_t size)
{
    /* A module that may have been unloaded may have been rebuilt too, or replaced in memory. */
    if (image->file.number >= 0) {
        size_t got = read_from_file(&image->file, offset, out, size);
        if (got && (!image->may_be_unloaded || file_matches(image))) {
            return got;
        }
    }
    if (image->may_be_unloaded && !image_is_still_mapped(image)) {
        return 0;
    }
    size_t got = read_from_memory(image, offset, out, size);
    return !image->may_be_unloaded || image_is_still_mapped(image) ? got : 0;
}

bool image_read_file(const struct image *image, uint64_t offset, void *out, size_t size)
{
    return offset < MAX_EXTENT && read_some(image, offset, out, size) == size;
}

bool image_read_section(const struct image *image, uint32_t index, Elf64_Shdr *section)
{
    uint64_t offset = image->sections_offset + index * sizeof *section;
    return index < image->section_count && image_read_file(image, offset, section, sizeof *section);
}

bool image_find_section(const struct image *image, const char *name, Elf64_Shdr *section)
{
    char found[LONGEST_SECTION_NAME];
    size_t size = strlen(name) + 1;
    Elf64_Shdr names;
    if (image->file.number < 0 || size > sizeof found ||
        !image_read_section(image, image->names_section, &names)) {
        return false;
    }
    for (uint32_t i = 1; image_read_section(image, i, section); i++) {
        if (image_read_file(image, names.sh_offset + section->sh_name, found, size) &&
            memcmp(found, name, size) == 0) {
            return true;
        }
    }
    return false;
}

static const struct block *block_at(const struct image *image, uint64_t offset)
{
    struct block *block = &cache[(offset / BLOCK_SIZE + image->serial) % CACHED_BLOCKS];
    if (block->serial != image->serial || block->offset != offset || block->size == 0) {
        block->serial = image->serial;
        block->offset = offset;
        block->size = read_some(image, offset, block->bytes, BLOCK_SIZE);
    }
    return block;
}

static const struct image_segment *segment_at(const struct image *image, uint64_t address)
{
    for (uint32_t i = 0; i < image->segment_count; i++) {
        if (address - image->segments[i].address < image->segments[i].memory_size) {
            return &image->segments[i];
        }
    }
    return NULL;
}

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset)
{
    const struct image_segment *segment = segment_at(image, address);
    if (!segment || address - segment->address >= segment->file_size) {
        return false;
    }
    *offset = segment->offset + (address - segment->address);
    return true;
}

bool image_is_code(const struct image *image, uint64_t address)
{
    const struct image_segment *segment = segment_at(image, address);
    return segment && segment->is_code;
}

bool image_read(const struct image *image, uint64_t address, void *out, size_t size)
{
    memset(out, 0, size);
    uint64_t offset;
    if (!image_offset_of(image, address, &offset)) {
        return segment_at(image, address) != NULL; /* memory that starts as zeros */
    }
    for (size_t done = 0; done < size;) {
        size_t in_block = (offset + done) % BLOCK_SIZE;
        const struct block *block = block_at(image, offset + done - in_block);
        if (block->size <= in_block) {
            return done > 0; /* the last word of a file may be short */
        }
        size_t piece = block->size - in_block < size - done ? block->size - in_block : size - done;
        memcpy((uint8_t *)out + done, block->bytes + in_block, piece);
        done += piece;
    }
    return true;
}

static uint64_t round_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(struct image *image, const Elf64_Phdr *notes)
{
    uint64_t alignment = notes->p_align == 8 ? 8 : 4;
    uint64_t at = notes->p_vaddr;
    for (int i = 0; i < MAX_NOTES && at - notes->p_vaddr < notes->p_filesz; i++) {
        struct {
            Elf64_Nhdr header;
            char name[sizeof ELF_NOTE_GNU];
        } note;
        if (!image_read(image, at, &note, sizeof note)) {
            return;
        }
        uint64_t content = round_up(at + sizeof note.header + note.header.n_namesz, alignment);
        if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_descsz <= FORMAT_MAX_BUILD_ID &&
            memcmp(note.name, ELF_NOTE_GNU, sizeof note.name) == 0 &&
            image_read(image, content, image->build_id, note.header.n_descsz)) {
            image->build_id_size = note.header.n_descsz;
            return;
        }
        at = round_up(content + note.header.n_descsz, alignment);
    }
}

static void add_segment(struct image *image, const Elf64_Phdr *header)
{
    /* The address may be any: gVisor's vDSO is linked near the highest. */
    bool is_sane = (header->p_offset | header->p_memsz) < MAX_EXTENT &&
                   header->p_vaddr <= UINT64_MAX - header->p_memsz &&
                   header->p_filesz <= header->p_memsz;
    if (!is_sane || image->segment_count == IMAGE_MAX_SEGMENTS) {
        return;
    }
    if (image->segment_count == 0) {
        image->start = header->p_vaddr - header->p_offset;
        image->bias = image->mapped_at - image->start;
    }
    image->end = header->p_vaddr + header->p_memsz;
    image->segments[image->segment_count++] = (struct image_segment){
        .address = header->p_vaddr,
        .offset = header->p_offset,
        .file_size = header->p_filesz,
        .memory_size = header->p_memsz,
        .is_code = header->p_flags & PF_X,
    };
}

bool image_parse(struct image *image)
{
    image->serial = ++last_serial;
    Elf64_Ehdr file_header;
    Elf64_Phdr headers[MAX_PROGRAM_HEADERS] = {{0}};
    if (!image_read_file(image, 0, &file_header, sizeof file_header) ||
        memcmp(file_header.e_ident, ELFMAG, SELFMAG) != 0 ||
        file_header.e_ident[EI_CLASS] != ELFCLASS64 || file_header.e_phnum > MAX_PROGRAM_HEADERS ||
        !image_read_file(image, file_header.e_phoff, headers,
                         file_header.e_phnum * sizeof *headers)) {
        return false;
    }
    image->entry = file_header.e_entry;
    image->sections_offset = file_header.e_shoff;
    image->section_count = file_header.e_shnum;
    image->names_section = file_header.e_shstrndx;
    for (int i = 0; i < file_header.e_phnum; i++) {
        if (headers[i].p_type == PT_LOAD) {
            add_segment(image, &headers[i]);
        } else if (headers[i].p_type == PT_GNU_EH_FRAME) {
            image->frame_header = headers[i].p_vaddr;
        } else if (headers[i].p_type == PT_DYNAMIC) {
            image->dynamic = headers[i].p_vaddr;
        }
    }
    for (int i = 0; i < file_header.e_phnum && image->build_id_size == 0; i++) {
        if (headers[i].p_type == PT_NOTE) {
            find_build_id(image, &headers[i]);
        }
    }
    return image->segment_count > 0;
}
