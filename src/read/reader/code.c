#include "reader/code.h"

#include "format/format.h"
#include "reader/symbol_name.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

const struct logged_function *code_function(struct code_namer *namer,
                                            const struct logged_function *model)
{
    _Static_assert(sizeof *model == 4 * sizeof(void *) + 24, "a key must have no padding");
    bool is_new;
    return intern(&namer->functions, &namer->store->arena, model, sizeof *model, 0, &is_new);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *demangled_name(struct code_namer *namer, const char *symbol)
{
    const char *name = pointer_map_get(&namer->names, (uintptr_t)symbol);
    if (name) {
        return name;
    }
    char text[FORMAT_MAX_STRING + 1];
    symbol_name(symbol, strlen(symbol), text);
    name = store_text(namer->store, text);
    return name && pointer_map_put(&namer->names, (uintptr_t)symbol, name) ? name : NULL;
}

static const char *name_of(struct code_namer *namer, const struct logged_function *function,
                           const char *symbol)
{
    if (symbol[0]) {
        return function->kind == FUNCTION_SCRIPT ? symbol : demangled_name(namer, symbol);
    }
    if (!function->module) {
        return store_text(namer->store, "[unknown]");
    }
    char text[NAME_MAX + sizeof "+0xffffffffffffffff"];
    snprintf(text, sizeof text, "%.*s+0x%" PRIx64, NAME_MAX, function->module->name,
             function->start);
    return store_text(namer->store, text);
}

/* In Go, main.cold is a function of the package main. Its stacks begin in the package runtime. */
static struct symbol_origin origin_of(struct code_namer *namer,
                                      const struct logged_function *function)
{
    struct symbol_origin origin = symbol_origin(function->symbol);
    bool has_parts = function->kind == FUNCTION_NATIVE && function->module;
    if (has_parts && origin.size > strlen("runtime.") &&
        starts_with(function->symbol, "runtime.")) {
        number_map_put(&namer->go_modules, function->module->id, true);
    }
    return has_parts && !number_map_get(&namer->go_modules, function->module->id)
               ? origin
               : (struct symbol_origin){strlen(function->symbol), 0};
}

/* glibc gives most of its functions several names, and nobody is misled. */
static bool is_glibc(const struct prof_module *module)
{
    return starts_with(module->name, "libc.so") || starts_with(module->name, "libm.so") ||
           starts_with(module->name, "libpthread.so") || starts_with(module->name, "ld-linux");
}

static const char *other_names_of(struct store *store, const struct logged_function *function,
                                  const char *name)
{
    char names[FORMAT_MAX_STRING] = "\n";
    char *end = names + 1;
    const char *symbols =
        function->module && !is_glibc(function->module) ? function->other_symbols : "";
    for (const char *next; (next = strchr(symbols, '\n')); symbols = next + 1) {
        char symbol[FORMAT_MAX_STRING];
        char line[FORMAT_MAX_STRING + sizeof "\n\n"] = "\n";
        snprintf(symbol, sizeof symbol, "%.*s", (int)(next - symbols), symbols);
        symbol_name(symbol, symbol_origin(symbol).size, line + 1);
        if (names_are_aliases(name, line + 1)) {
            continue;
        }
        memcpy(strchr(line, '\0'), "\n", sizeof "\n");
        if (strlen(line) + sizeof FORMAT_MORE_NAMES + 1 > (size_t)(names + sizeof names - end)) {
            stpcpy(end, FORMAT_MORE_NAMES "\n");
            break;
        }
        end = strstr(names, line) ? end : stpcpy(end, line + 1);
    }
    return store_text(store, names + 1);
}

/* Numbers the functions of a module that have one symbol, from 1. 0 if memory runs out. */
static uint64_t number_among_namesakes(struct code_namer *namer,
                                       const struct logged_function *function)
{
    uint64_t key[] = {(uintptr_t)function->module, (uintptr_t)function->symbol, function->start};
    struct arena *arena = &namer->store->arena;
    bool is_new;
    uint64_t *count =
        intern(&namer->namesakes, arena, key, 2 * sizeof *key, sizeof *count, &is_new);
    uint64_t *number =
        count ? intern(&namer->namesakes, arena, key, sizeof key, sizeof *number, &is_new) : NULL;
    if (number && is_new) {
        *number = ++*count;
    }
    return number ? *number : 0;
}

static const struct prof_function *make_function(struct code_namer *namer,
                                                 const struct logged_function *function)
{
    struct symbol_origin origin = origin_of(namer, function);
    struct prof_function model = {
        .kind = (enum prof_code_kind)function->kind,
        .symbol = store_bytes(namer->store, function->symbol, origin.size),
        .module = function->module,
        .file = function->file,
        .line = function->line,
        .unwind_gap = (enum prof_unwind_gap)function->unwind_gap,
    };
    model.name = model.symbol ? name_of(namer, function, model.symbol) : NULL;
    model.other_names = model.name ? other_names_of(namer->store, function, model.name) : NULL;
    /* Two static functions may share a name. Where they were defined tells them apart, and joins
     * the parts and copies of one. Failing that, they are numbered, and so are their parts. */
    bool needs_number = function->module && function->symbol[0] && !function->file[0];
    uint64_t number = needs_number ? number_among_namesakes(namer, function) : 1;
    return model.other_names && number
               ? store_function(namer->store, &model, needs_number ? number ^ origin.mark : 0)
               : NULL;
}

static const struct prof_function *named_function(struct code_namer *namer,
                                                  const struct logged_function *function)
{
    bool is_new;
    const struct prof_function **named = intern(&namer->named, &namer->store->arena, function,
                                                sizeof *function, sizeof(void *), &is_new);
    if (named && !*named) {
        *named = make_function(namer, function);
    }
    return named ? *named : NULL;
}

static bool add_frame(struct code_namer *namer, struct location *location,
                      const struct logged_function *function, struct prof_frame model)
{
    model.function = named_function(namer, function);
    model.symbol = function->symbol;
    model.is_inlined = location->count > 0;
    const struct prof_frame *frame = model.function ? store_frame(namer->store, &model) : NULL;
    location->frames[location->count++] = frame;
    return frame != NULL;
}

static bool reserve_frames(struct code_namer *namer, struct location *location, int count)
{
    location->frames = arena_alloc(&namer->store->arena, (size_t)count * sizeof(void *));
    return location->frames != NULL;
}

static bool add_source_frames(struct code_namer *namer, struct location *location,
                              struct logged_function function, struct prof_frame frame)
{
    struct debug_info *info = &namer->debug_info;
    struct source_frame sources[MAX_SOURCE_FRAMES];
    uint64_t address = frame.address - frame.is_return_address;
    int count = debug_info_find(info, function.module, address, sources);
    if (count < 0) {
        return false;
    }
    if (count == 0) {
        return reserve_frames(namer, location, 1) && add_frame(namer, location, &function, frame);
    }
    count = namer->flags & PROF_READ_INLINES ? count : 1;
    bool is_good = reserve_frames(namer, location, count);
    for (int i = 0; is_good && i < count; i++) {
        if (i > 0 || !function.symbol[0]) {
            function.symbol = sources[i].symbol;
        }
        if (i > 0) {
            function.other_symbols = namer->store->empty_text;
            function.unwind_gap = UNWIND_GAP_NONE;
        }
        function.file = sources[i].defined_in_file;
        function.line = sources[i].defined_at_line;
        frame.file = sources[i].file;
        frame.line = sources[i].line;
        is_good = add_frame(namer, location, &function, frame);
    }
    return is_good;
}

static bool fill_location(struct code_namer *namer, struct location *location,
                          const struct logged_function *function, uint64_t position,
                          bool is_return_address)
{
    bool is_native = function->kind == FUNCTION_NATIVE;
    if (is_native && (namer->flags & PROF_READ_SCRIPT_ONLY)) {
        return true;
    }
    struct prof_frame frame = {.file = function->file};
    if (function->kind == FUNCTION_SCRIPT) {
        frame.line = position <= UINT32_MAX ? (uint32_t)position : 0;
    } else {
        frame.address = function->start + position;
        frame.offset = position;
        frame.is_return_address = is_return_address;
    }
    struct debug_info *info = &namer->debug_info;
    struct logged_function named = *function;
    bool is_in_file = is_native && named.module;
    if (is_in_file && !named.symbol[0] && (info->wants_lines || (namer->flags & PROF_READ_NAMES)) &&
        debug_info_name(info, named.module, named.start, &named.symbol, &named.other_symbols) < 0) {
        return false;
    }
    if (is_in_file && info->wants_lines) {
        return add_source_frames(namer, location, named, frame);
    }
    return reserve_frames(namer, location, 1) && add_frame(namer, location, &named, frame);
}

const struct location *code_location(struct code_namer *namer,
                                     const struct logged_function *function, uint64_t position,
                                     bool is_return_address)
{
    uint64_t key[] = {(uintptr_t)function, position << 1 | is_return_address};
    bool is_new;
    struct location *location =
        intern(&namer->locations, &namer->store->arena, key, sizeof key, sizeof *location, &is_new);
    if (is_new && !fill_location(namer, location, function, position, is_return_address)) {
        return NULL;
    }
    return location;
}

void code_namer_clear(struct code_namer *namer)
{
    debug_info_close_modules(&namer->debug_info);
    list_clear(&namer->debug_info.directories);
    intern_clear(&namer->functions);
    intern_clear(&namer->locations);
    intern_clear(&namer->namesakes);
    intern_clear(&namer->named);
    number_map_clear(&namer->names);
    number_map_clear(&namer->go_modules);
}
