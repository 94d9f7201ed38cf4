/* An .eh_frame_hdr for a module that has unwind data but no index of it, as gcc links static and
 * musl programs, or whose unwind data is in .debug_frame. That section is not loaded, so a copy of
 * it follows the index. The learner finds both at an address just past the module. */
#ifndef PROF_PROCESS_FRAME_INDEX_H
#define PROF_PROCESS_FRAME_INDEX_H

#include "process/image.h"

struct frame_index {
    bool is_sought;
    uint64_t address; /* the ELF file's own; 0 if there is no index */
    struct frame_index_content *content;
    size_t size;
    bool is_compressed; /* the .debug_frame, which is then of no use */
    uintptr_t bias;     /* that the addresses in its copy have */
};

/* The first call makes the index, which starts as zeros. */
uint64_t frame_index_address(struct frame_index *index, const struct image *image);

/* The same for .debug_frame. */
uint64_t frame_index_of_debug_frames(struct frame_index *index, const struct image *image);

/* Returns false if those bytes are not within it. */
bool frame_index_read(const struct frame_index *index, uint64_t address, void *out, size_t size);

void frame_index_release(struct frame_index *index);

#endif
