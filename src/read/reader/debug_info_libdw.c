/* Source lines, inlined calls and the symbols of debug files, through elfutils. */
#include "reader/debug_info.h"

#include "format/format.h"
#include "reader/debug_files.h"
#include "reader/dwarf_index.h"
#include "text/hexadecimal.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct debug_module {
    Dwfl *session;
    Dwfl_Module *handle; /* NULL if nothing describes the module */
    Dwarf_Addr bias;     /* from its addresses to the session's */
    Dwarf_Addr dwarf_bias;
    struct dwarf_index index;
    bool has_warned_of_split;
    bool has_listed_symbols;
    struct number_map symbols; /* by address: a symbol's rank, and below that its index */
    struct number_map aliases; /* by index: the next symbol of the same address, plus one */
};

/* libdwfl adds MiniDebugInfo, dwz files and, only if DEBUGINFOD_URLS is set, debuginfod. */
static const Dwfl_Callbacks callbacks = {
    .find_elf = dwfl_build_id_find_elf,
    .find_debuginfo = dwfl_standard_find_debuginfo,
    .section_address = dwfl_offline_section_address,
};

static int find_no_other_file(Dwfl_Module *handle, void **data, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)handle, (void)data, (void)name, (void)base;
    (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

static const Dwfl_Callbacks local_callbacks = {
    .find_debuginfo = find_no_other_file,
    .section_address = dwfl_offline_section_address,
};

static Dwfl_Module *report_by_build_id(Dwfl *session, const struct prof_module *module)
{
    uint8_t id[FORMAT_MAX_BUILD_ID];
    size_t size = hexadecimal_parse(module->build_id, id);
    Dwfl_Module *handle =
        dwfl_report_module(session, module->name, module->start_address, module->end_address);
    return handle && dwfl_module_report_build_id(handle, id, size, 0) == 0 ? handle : NULL;
}

static Dwfl_Module *report_file(Dwfl *session, const struct prof_module *module,
                                const struct debug_file *file)
{
    if (file->fd < 0) {
        return report_by_build_id(session, module);
    }
    Dwfl_Module *handle = dwfl_report_elf(session, module->name, file->path, file->fd, 0, true);
    if (!handle) {
        close(file->fd);
    }
    return handle;
}

static void load_module(struct debug_info *info, const struct prof_module *module,
                        struct debug_module *loaded)
{
    struct debug_file file;
    debug_file_find(info, module, &file);
    if (file.fd < 0 && !info->wants_lines) {
        return;
    }
    Dwfl_Module *handle = report_file(loaded->session, module, &file);
    dwfl_report_end(loaded->session, NULL, NULL);
    if (!handle || !elf_has_build_id(dwfl_module_getelf(handle, &loaded->bias), module->build_id)) {
        if (info->wants_lines && !file.met_other_build) {
            report_warning(info->reporter,
                           "cannot read %s, so it has no source lines; --debug-dir can name a "
                           "directory with a copy",
                           module->path);
        }
        return;
    }
    loaded->handle = handle;
    Dwarf *dwarf = info->wants_lines ? dwfl_module_getdwarf(handle, &loaded->dwarf_bias) : NULL;
    if (dwarf ? elf_has_zstd_dwarf(dwarf_getelf(dwarf)) : info->wants_lines && file.uses_zstd) {
        report_warning(
            info->reporter,
            "%s has its debug information compressed with zstd, which this elfutils (%s) "
            "cannot read; use 0.189 or later, built with zstd, or run objcopy "
            "--compress-debug-sections=zlib on the file",
            file.path, dwfl_version(loaded->session));
    } else if (dwarf && elf_has_build_id(dwarf_getelf(dwarf), module->build_id)) {
        loaded->index.dwarf = dwarf;
    } else if (info->wants_lines && file.has_dwarf) {
        report_warning(info->reporter, "cannot read the debug information of %s: %s", file.path,
                       dwfl_errmsg(-1));
    }
}

/* NULL if memory runs out. */
static struct debug_module *open_module(struct debug_info *info, const struct prof_module *module)
{
    while (info->modules.count <= module->id) {
        if (!list_push(&info->modules, NULL)) {
            return NULL;
        }
    }
    struct debug_module *loaded = info->modules.items[module->id];
    if (loaded) {
        return loaded;
    }
    loaded = info->modules.items[module->id] = calloc(1, sizeof *loaded);
    bool is_file = strchr(module->path, '/'); /* the vDSO is not */
    if (!loaded || !is_file || (!module->build_id[0] && !info->wants_lines)) {
        return loaded;
    }
    if (!module->build_id[0]) {
        report_warning(info->reporter,
                       "%s has no build id to check a file against, so it has no source lines; "
                       "link it with -Wl,--build-id",
                       module->path);
        return loaded;
    }
    loaded->session = dwfl_begin(info->wants_lines ? &callbacks : &local_callbacks);
    if (!loaded->session) {
        return NULL;
    }
    load_module(info, module, loaded);
    return loaded;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t line_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line;
    bool is_there = dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &line) == 0;
    return is_there && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static const char *store_path(struct store *store, Dwarf_Die *unit, const char *name)
{
    if (!name) {
        return store->empty_text;
    }
    const char *directory = text_attribute(unit, DW_AT_comp_dir);
    if (name[0] == '/' || !directory ||
        (directory[0] != '/' && strncmp(name, directory, strlen(directory)) == 0)) {
        return store_text(store, name);
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    return store_text(store, path);
}

/* dwarf_decl_file does not know that DWARF 5 counts files from 0. */
static const char *file_attribute(struct store *store, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (number == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0) {
        return store->empty_text;
    }
    return store_path(store, &unit, dwarf_filesrc(files, number, NULL, NULL));
}

static const char *symbol_of(struct store *store, Dwarf_Die *function, const char *fallback)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *symbol = text_attribute(function, names[i]);
        if (symbol) {
            return store_bytes(store, symbol, strnlen(symbol, FORMAT_MAX_STRING));
        }
    }
    return store_text(store, fallback);
}

static void set_line_of_address(struct store *store, Dwarf_Die *unit, Dwarf_Addr address,
                                struct source_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    if (row) {
        dwarf_lineno(row, &line);
    }
    frame->file = store_path(store, unit, row ? dwarf_linesrc(row, NULL, NULL) : NULL);
    frame->line = line > 0 ? (uint32_t)line : 0;
}

/* With -gsplit-dwarf, a unit's lines are in the binary and all else is in another file. */
static void warn_if_split_off(struct debug_info *info, const struct prof_module *module,
                              struct debug_module *loaded, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    if (loaded->has_warned_of_split ||
        dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton || split.addr) {
        return;
    }
    loaded->has_warned_of_split = true;
    const char *name = text_attribute(unit, DW_AT_dwo_name);
    name = store_path(info->store, unit, name ? name : text_attribute(unit, DW_AT_GNU_dwo_name));
    char package[PATH_MAX];
    snprintf(package, sizeof package, "%s.dwp", module->path);
    if (access(package, F_OK) == 0) {
        report_warning(info->reporter,
                       "%s shows no inlined calls, since this elfutils (%s) cannot read them from "
                       "%s; use 0.191 or later, or keep the .dwo files",
                       module->name, dwfl_version(loaded->session), package);
    } else if (name) {
        report_warning(info->reporter,
                       "%s shows no inlined calls, since %s is missing or from another build; keep "
                       "the .dwo files, or compile without -gsplit-dwarf",
                       module->name, name);
    }
}

int debug_info_find(struct debug_info *info, const struct prof_module *module, uint64_t address,
                    struct source_frame frames[MAX_SOURCE_FRAMES])
{
    struct store *store = info->store;
    struct debug_module *loaded = open_module(info, module);
    if (!loaded || !loaded->index.dwarf) {
        return loaded ? 0 : fail_no_memory();
    }
    address += loaded->bias - loaded->dwarf_bias;
    Dwarf_Die unit;
    Dwarf_Die scopes[MAX_SOURCE_FRAMES + 1]; /* the last only says where its caller is */
    int scope_count = dwarf_index_find(&loaded->index, address, &unit, scopes, COUNT_OF(scopes));
    if (scope_count < 0) {
        return scope_count == -ENOENT ? 0 : scope_count;
    }
    if (scope_count == 0) {
        warn_if_split_off(info, module, loaded, &unit);
    }
    int count = 0;
    do {
        struct source_frame *frame = &frames[count];
        /* Assembly has lines, but may have no entries for its functions. */
        *frame = (struct source_frame){store->empty_text, .defined_in_file = store->empty_text};
        if (count < scope_count) {
            frame->symbol = symbol_of(store, &scopes[count], count > 0 ? "[unknown]" : "");
            frame->defined_in_file = file_attribute(store, &scopes[count], DW_AT_decl_file);
            frame->defined_at_line = line_attribute(&scopes[count], DW_AT_decl_line);
        }
        if (++count < scope_count) {
            frame->file = file_attribute(store, &scopes[count], DW_AT_call_file);
            frame->line = line_attribute(&scopes[count], DW_AT_call_line);
        } else {
            set_line_of_address(store, &unit, address, frame);
        }
        if (!frame->symbol || !frame->defined_in_file || !frame->file) {
            return fail_no_memory();
        }
    } while (count < scope_count && count < MAX_SOURCE_FRAMES);
    return count;
}

/* Of the names for one address, an exported one is the best known. 0 if it names no code. */
static uint64_t rank_of(const char *name, const GElf_Sym *entry)
{
    int type = GELF_ST_TYPE(entry->st_info);
    int binding = GELF_ST_BIND(entry->st_info);
    /* On aarch64, $x and $d only mark where code and data start. */
    bool is_code =
        type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && name[0] != '$');
    if (!is_code || !name[0] || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS) {
        return 0;
    }
    return (entry->st_size ? 4U : 1U) + (binding != STB_LOCAL) + (binding == STB_GLOBAL);
}

/* The best of an address's symbols heads their chain. */
static bool add_symbol(struct debug_module *loaded, Dwarf_Addr address, uint64_t rank,
                       uint32_t index)
{
    uint64_t best = number_map_get(&loaded->symbols, address);
    uint32_t head = (uint32_t)best;
    if (rank > best >> 32) {
        return (!best || number_map_put(&loaded->aliases, index, head + UINT64_C(1))) &&
               number_map_put(&loaded->symbols, address, rank << 32 | index);
    }
    uint64_t second = number_map_get(&loaded->aliases, head);
    return (!second || number_map_put(&loaded->aliases, index, second)) &&
           number_map_put(&loaded->aliases, head, index + UINT64_C(1));
}

/* dwfl_module_addrinfo would go through the whole table for each address. */
static bool list_symbols(struct debug_module *loaded)
{
    loaded->has_listed_symbols = true;
    for (int i = 0, count = dwfl_module_getsymtab(loaded->handle); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(loaded->handle, i, &entry, &address, NULL, NULL, NULL);
        uint64_t rank = name ? rank_of(name, &entry) : 0;
        if (rank > 0 && !add_symbol(loaded, address, rank, (uint32_t)i)) {
            return false;
        }
    }
    return true;
}

/* Without its version. */
static int name_size(const char *name)
{
    return (int)strcspn(name, "@\n");
}

static const char *store_others(struct store *store, const struct debug_module *loaded,
                                uint32_t index, uint64_t size)
{
    char text[FORMAT_MAX_STRING] = "";
    size_t used = 0;
    for (uint64_t next; size > 0 && (next = number_map_get(&loaded->aliases, index));) {
        index = (uint32_t)(next - 1);
        GElf_Sym entry;
        const char *name = dwfl_module_getsym(loaded->handle, (int)index, &entry, NULL);
        if (!name || entry.st_size != size) {
            continue;
        }
        if (used + strlen(name) + sizeof "\n" FORMAT_MORE_NAMES "\n" > sizeof text) {
            stpcpy(text + used, FORMAT_MORE_NAMES "\n");
            break;
        }
        used += (size_t)sprintf(text + used, "%.*s\n", name_size(name), name);
    }
    return store_text(store, text);
}

int debug_info_name(struct debug_info *info, const struct prof_module *module, uint64_t address,
                    const char **symbol, const char **others)
{
    struct debug_module *loaded = open_module(info, module);
    if (!loaded || !loaded->handle) {
        return loaded ? 0 : fail_no_memory();
    }
    if (!loaded->has_listed_symbols && !list_symbols(loaded)) {
        return fail_no_memory();
    }
    uint64_t found = number_map_get(&loaded->symbols, address + loaded->bias);
    GElf_Sym entry;
    const char *name =
        found ? dwfl_module_getsym(loaded->handle, (int)(uint32_t)found, &entry, NULL) : NULL;
    if (!name) {
        return 0;
    }
    *symbol = store_bytes(info->store, name, (size_t)name_size(name));
    *others = store_others(info->store, loaded, (uint32_t)found, entry.st_size);
    return *symbol && *others ? 0 : fail_no_memory();
}

void debug_info_close_modules(struct debug_info *info)
{
    for (size_t i = 0; i < info->modules.count; i++) {
        struct debug_module *loaded = info->modules.items[i];
        if (loaded) {
            dwarf_index_clear(&loaded->index);
            number_map_clear(&loaded->symbols);
            number_map_clear(&loaded->aliases);
            dwfl_end(loaded->session);
            free(loaded);
        }
    }
    list_clear(&info->modules);
}
