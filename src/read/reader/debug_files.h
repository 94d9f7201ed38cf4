/* Finds the file that describes a module. One whose build id differs is never used. */
#ifndef PROF_READER_DEBUG_FILES_H
#define PROF_READER_DEBUG_FILES_H

#include "reader/debug_info.h"

#include <libelf.h>
#include <limits.h>

struct debug_file {
    int fd; /* -1 if none was found; else the caller's */
    bool has_dwarf;
    bool uses_zstd;       /* to compress its DWARF */
    bool met_other_build; /* and said so */
    char path[PATH_MAX];
};

/* Prefers a file with DWARF to one with only symbols, and that to a stripped one. */
void debug_file_find(const struct debug_info *info, const struct prof_module *module,
                     struct debug_file *found);

bool elf_has_build_id(Elf *elf, const char *hexadecimal);

/* No longer true once libdw has opened it, if that can decompress it. */
bool elf_has_zstd_dwarf(Elf *elf);

#endif
