#include "reader/debug_files.h"

#include "format/format.h"
#include "text/hexadecimal.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

enum { COMPRESSED_BY_ZSTD = 2 }; /* older headers lack it */

struct search {
    const struct debug_info *info;
    const struct prof_module *module;
    struct debug_file *found;
    char link_name[NAME_MAX + 1]; /* from the binary's .gnu_debuglink */
    ino_t refused_inode;
    bool has_symbols;
};

bool elf_has_build_id(Elf *elf, const char *hexadecimal)
{
    const void *id;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    uint8_t wanted[FORMAT_MAX_BUILD_ID];
    return size > 0 && (size_t)size == hexadecimal_parse(hexadecimal, wanted) &&
           memcmp(id, wanted, (size_t)size) == 0;
}

static Elf_Scn *find_section(Elf *elf, const char *wanted)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0) {
        return NULL;
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && header.sh_type != SHT_NOBITS && strcmp(name, wanted) == 0) {
            return section;
        }
    }
    return NULL;
}

/* A linker leaves a section as it is if that is shorter. */
bool elf_has_zstd_dwarf(Elf *elf)
{
    static const char *const needed[] = {".debug_info", ".debug_abbrev", ".debug_line",
                                         ".debug_str"};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        GElf_Chdr compression;
        if (gelf_getchdr(find_section(elf, needed[i]), &compression) &&
            compression.ch_type == COMPRESSED_BY_ZSTD) {
            return true;
        }
    }
    return false;
}

static void refuse(struct search *search, const char *path, const struct stat *file)
{
    if (search->info->wants_lines && file->st_ino != search->refused_inode) {
        report_warning(search->info->reporter,
                       "%s is from another build than the one recorded (build id %s), so it is "
                       "not used",
                       path, search->module->build_id);
    }
    search->refused_inode = file->st_ino;
    search->found->met_other_build = true;
}

/* Returns whether it is better than what was found before. */
static bool examine(struct search *search, Elf *elf)
{
    GElf_Word checksum;
    const char *link_name = dwelf_elf_gnu_debuglink(elf, &checksum);
    if (link_name && !search->link_name[0]) {
        snprintf(search->link_name, sizeof search->link_name, "%s", link_name);
    }
    struct debug_file *found = search->found;
    bool has_symbols = find_section(elf, ".symtab");
    bool adds_symbols = has_symbols && !search->has_symbols;
    search->has_symbols |= has_symbols;
    found->has_dwarf = find_section(elf, ".debug_info") || find_section(elf, ".zdebug_info");
    found->uses_zstd = elf_has_zstd_dwarf(elf);
    return found->has_dwarf || adds_symbols || found->fd < 0;
}

__attribute__((format(printf, 2, 3))) static void try_path(struct search *search,
                                                           const char *format, ...)
{
    struct debug_file *found = search->found;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    /* Paths come from the log, and merely opening a device or a pipe can have effects. */
    struct stat file;
    if (found->has_dwarf || size >= PATH_MAX || stat(path, &file) != 0 || !S_ISREG(file.st_mode)) {
        return;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        return;
    }
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!elf_has_build_id(elf, search->module->build_id)) {
        refuse(search, path, &file);
    } else if (examine(search, elf)) {
        int previous_fd = found->fd;
        found->fd = fd;
        fd = previous_fd;
        memcpy(found->path, path, sizeof path);
    }
    elf_end(elf);
    if (fd >= 0) {
        close(fd);
    }
}

static void try_debug_directory(struct search *search, const char *directory)
{
    const struct prof_module *module = search->module;
    int folder_size = (int)(module->name - module->path);
    try_path(search, "%s/.build-id/%.2s/%s.debug", directory, module->build_id,
             module->build_id + 2);
    try_path(search, "%s/%s", directory, module->name);
    try_path(search, "%s%s", directory, module->path);
    try_path(search, "%s/%s.debug", directory, module->name);
    if (search->link_name[0]) {
        try_path(search, "%s/%s", directory, search->link_name);
        try_path(search, "%s%.*s%s", directory, folder_size, module->path, search->link_name);
    }
}

void debug_file_find(const struct debug_info *info, const struct prof_module *module,
                     struct debug_file *found)
{
    *found = (struct debug_file){.fd = -1};
    struct search search = {.info = info, .module = module, .found = found};
    int folder_size = (int)(module->name - module->path);
    elf_version(EV_CURRENT);
    try_path(&search, "%s", module->path);
    for (size_t i = 0; i < info->directories.count; i++) {
        try_debug_directory(&search, info->directories.items[i]);
    }
    if (search.link_name[0]) {
        try_path(&search, "%.*s%s", folder_size, module->path, search.link_name);
        try_path(&search, "%.*s.debug/%s", folder_size, module->path, search.link_name);
    }
    try_path(&search, "%s.debug", module->path);
    try_debug_directory(&search, SYSTEM_DEBUG_DIRECTORY);
}
