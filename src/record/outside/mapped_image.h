/* Finds the ELF data behind a mapping of another process.
 *
 * Its path is only a hint: it is relative to that process's root, the file may have been replaced,
 * and the process may not be trusted. So a file is used only if it is shown to be the one that was
 * mapped. Failing that, the process's memory still has the unwind data and the exported names. */
#ifndef PROF_OUTSIDE_MAPPED_IMAGE_H
#define PROF_OUTSIDE_MAPPED_IMAGE_H

#include "outside/proc_of_target.h"
#include "process/image.h"

enum image_source {
    IMAGE_NONE, /* it is no ELF file, and so holds generated code */
    IMAGE_FROM_FILE,
    IMAGE_FROM_MEMORY,
    IMAGE_UNREADABLE, /* the image is a blank that covers the mapping */
};

/* Unless there is none, the image is parsed, and placed where the mapping says. `end` is where its
 * code ends within the mapping. `relative` is a process that is likely to have the same root, in
 * case the thread has ended; or 0. */
enum image_source mapped_image_open(pid_t tid, pid_t relative, const struct mapping *mapping,
                                    struct image *image, uintptr_t *end);

#endif
