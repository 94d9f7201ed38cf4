/* Reads a module's ELF data without trusting that it is still mapped, or well-formed. The bytes
 * come from its file if that is still the same one, or else from memory. For the collector alone.
 */
#ifndef PROF_PROCESS_IMAGE_H
#define PROF_PROCESS_IMAGE_H

#include "base/own_fd.h"
#include "format/format.h"

#include <elf.h>
#include <stdint.h>

enum { IMAGE_MAX_SEGMENTS = 16 };

struct image_segment {
    uint64_t address;
    uint64_t offset;
    uint64_t file_size;
    uint64_t memory_size;
    bool is_code;
};

/* Addresses are the ELF file's own, without the load bias. */
struct image {
    /* Set by the caller. */
    uintptr_t mapped_at; /* of the ELF header */
    uint64_t fingerprint;
    bool may_be_unloaded;
    struct own_fd file;

    uint64_t serial; /* tells this image's blocks in the cache from all others */
    uintptr_t bias;
    uint64_t start;
    uint64_t end;
    uint64_t entry;
    uint64_t frame_header;
    uint64_t dynamic;
    uint64_t sections_offset;
    uint32_t section_count;
    uint32_t names_section;
    uint32_t segment_count;
    struct image_segment segments[IMAGE_MAX_SEGMENTS];
    uint32_t build_id_size;
    uint8_t build_id[FORMAT_MAX_BUILD_ID];
};

/* Takes the file at `path` as the source, if it is the one that was mapped. */
bool image_try_file(struct image *image, const char *path);

/* Reads the headers. Returns false if they are not those of a 64-bit ELF file. */
bool image_parse(struct image *image);

void image_close(struct image *image);

bool image_is_still_mapped(const struct image *image);

bool image_read(const struct image *image, uint64_t address, void *out, size_t size);

/* Reads by file offset, past the cache. Without the file, only loaded parts can be read. */
bool image_read_file(const struct image *image, uint64_t offset, void *out, size_t size);

/* Sections are only in the file. */
bool image_read_section(const struct image *image, uint32_t index, Elf64_Shdr *section);
bool image_find_section(const struct image *image, const char *name, Elf64_Shdr *section);

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset);
bool image_is_code(const struct image *image, uint64_t address);

#endif
