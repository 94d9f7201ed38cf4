/* Questions about a program's ELF headers, in its file or in this process's memory.
 *
 * They are asked on the way to an exec, so they allocate nothing, take no lock, are no cancellation
 * points, and need under a kilobyte of stack. The file may hold anything: what cannot be read
 * counts as absent. */
#ifndef PROF_PRELOAD_PROGRAM_IMAGE_H
#define PROF_PRELOAD_PROGRAM_IMAGE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct program_image {
    int fd;            /* -1: the program is loaded */
    uintptr_t bias;    /* if it is */
    uint64_t segments; /* their offset in the file, or their address in this process */
    size_t segment_count;

    /* What program_image_survey finds. Addresses are ELF's, and 0 stands for none. */
    uint64_t loader_offset; /* in the file */
    uint64_t strings;
    uint64_t strings_size;
    uint64_t symbols;
    uint64_t gnu_hash;
    bool needs_libraries;
    bool has_c_start_up; /* the C compiler's start-up files are linked in */
    bool has_soname;

    uint64_t window_offset; /* the part of the file that was read last */
    size_t window_size;
    char window[512];
};

/* For a file. Returns `size` bytes, at most a window's, which last until the next call; or NULL. */
const char *program_image_bytes(struct program_image *image, uint64_t offset, size_t size);

/* For a file. Returns the text that starts here, which lasts as long; or NULL. */
const char *program_image_text(struct program_image *image, uint64_t offset);

/* Call this once `segments` and `segment_count` are set, and before the rest. */
void program_image_survey(struct program_image *image);

bool program_image_is_go(struct program_image *image);
bool program_image_exports(struct program_image *image, const char *symbol);

/* Whether it imports or exports the symbol. This reads all names, so it is for small tables. */
bool program_image_names(struct program_image *image, const char *symbol);

#endif
