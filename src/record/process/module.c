#include "process/module.h"

#include "base/memory.h"
#include "base/safe_read.h"
#include "process/plt.h"
#include "process/proc_files.h"
#include "unwind/learner.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

static uint32_t last_key;

uint32_t new_function_key(void)
{
    return ++last_key;
}

const struct log_function *with_function_key(struct log_function *function)
{
    function->key = function->key ? function->key : new_function_key();
    return function;
}

static void set_path(struct module *module, const char *path)
{
    const char *copy = arena_copy_text(&module->arena, path, strlen(path));
    module->log.path = copy ? copy : "";
}

struct module *module_create(uintptr_t start, uintptr_t end, const char *path)
{
    struct module *module = memory_alloc(sizeof *module);
    if (!module) {
        return NULL;
    }
    module->range.start = start;
    module->range.end = end;
    rule_table_init(&module->range.rules, end - start);
    module->log.key = ++last_key;
    set_path(module, path);
    module->image.mapped_at = start;
    module->image.file = OWN_FD_NONE;
    return module;
}

static void describe_image(struct module *module, uint64_t start, uint64_t end)
{
    const struct image *image = &module->image;
    module->log.bias = image->bias;
    module->log.start = start;
    module->log.end = end;
    bool lacks_file = image->file.number < 0 && strcmp(module->log.path, "[vdso]") != 0;
    module->log.flags = lacks_file ? MODULE_LACKED_FILE : 0;
    module->log.build_id_size = image->build_id_size;
    memcpy(module->log.build_id, image->build_id, image->build_id_size);
}

struct module *module_create_from(const struct image *image, uintptr_t start, uintptr_t end,
                                  const char *path)
{
    struct module *module = module_create(start, end, path);
    if (module) {
        module->image = *image;
        module->is_open = true;
        describe_image(module, image->start, image->end);
    }
    return module;
}

void module_move(struct module *module, uintptr_t start)
{
    uintptr_t distance = start - module->range.start;
    module->range.start += distance;
    module->range.end += distance;
    module->image.mapped_at += distance;
    module->image.bias += distance;
    module->log.bias += distance;
}

void module_destroy(struct module *module)
{
    if (!module) {
        return;
    }
    image_close(&module->image);
    symbols_release(&module->symbols);
    frame_index_release(&module->frame_index);
    frame_index_release(&module->debug_frames);
    rule_table_release(&module->range.rules);
    number_map_clear(&module->functions);
    arena_clear(&module->arena);
    memory_free(module, sizeof *module);
}

bool module_spare_file(struct module *module)
{
    if (!module || !own_fd_is_within_limit(&module->image.file)) {
        return false;
    }
    image_close(&module->image);
    module->has_spared_file = true;
    return true;
}

/* Such a name lasts only as long as the descriptor, and tells a reader nothing. */
static bool names_descriptor(const char *name)
{
    return strncmp(name, "/proc/", strlen("/proc/")) == 0 ||
           strncmp(name, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

/* The link works for a deleted file too, but takes privilege. */
static void find_file_by_mapping(struct module *module, bool needs_name)
{
    struct own_mapping mapping;
    if (proc_find_mapping(module->range.start, &mapping) &&
        (image_try_file(&module->image, mapping.path) ||
         image_try_file(&module->image, mapping.link) || needs_name)) {
        set_path(module, mapping.path);
    }
}

/* The loader's name may be empty, relative to an earlier directory, or out of date. */
static void find_file(struct module *module)
{
    struct image *image = &module->image;
    const char *name = module->log.path;
    if (module->range.start == getauxval(AT_SYSINFO_EHDR)) {
        set_path(module, "[vdso]");
        return;
    }
    bool is_program = name[0] == '\0' && !image->may_be_unloaded;
    bool needs_name = is_program || names_descriptor(name);
    char path[PATH_MAX];
    if (!image_try_file(image, is_program ? "/proc/thread-self/exe" : name)) {
        find_file_by_mapping(module, needs_name);
    } else if ((needs_name || name[0] != '/') && proc_path_of_fd(image->file.number, path)) {
        set_path(module, path);
    }
    if (is_program && module->log.path[0] == '\0' && getauxval(AT_EXECFN)) {
        set_path(module, (const char *)getauxval(AT_EXECFN));
        if (image->file.number < 0) {
            image_try_file(image, module->log.path);
        }
    }
}

static const struct image *image_of(struct module *module)
{
    struct image *image = &module->image;
    if (module->has_spared_file) {
        module->has_spared_file = false;
        image_try_file(image, module->log.path);
    }
    if (module->is_open) {
        return image;
    }
    module->is_open = true;
    uint8_t first_bytes[FINGERPRINTED_SIZE];
    if (!image->may_be_unloaded && safe_read(first_bytes, image->mapped_at, sizeof first_bytes)) {
        image->fingerprint = fingerprint_of(first_bytes);
    }
    find_file(module);
    if (!image_parse(image)) {
        image->bias = module->range.start;
    }
    describe_image(module, module->range.start - image->bias, module->range.end - image->bias);
    return image;
}

bool module_read(struct module *module, uintptr_t address, void *out, size_t size)
{
    const struct image *image = image_of(module);
    return image_read(image, address - image->bias, out, size);
}

bool module_is_code(struct module *module, uintptr_t address)
{
    const struct image *image = image_of(module);
    return image_is_code(image, address - image->bias);
}

static bool read_for_learner(void *context, uintptr_t address, void *out, size_t size)
{
    struct module *module = context;
    return frame_index_read(&module->frame_index, address - module->image.bias, out, size) ||
           module_read(module, address, out, size);
}

static struct unwind_data unwind_data_of(struct module *module)
{
    const struct image *image = image_of(module);
    uint64_t header = image->frame_header ? image->frame_header
                                          : frame_index_address(&module->frame_index, image);
    return (struct unwind_data){
        .range = &module->range,
        .frame_header = header ? header + image->bias : 0,
        .read = read_for_learner,
        .context = module,
    };
}

static bool read_debug_frames(void *context, uintptr_t address, void *out, size_t size)
{
    const struct module *module = context;
    return frame_index_read(&module->debug_frames, address - module->image.bias, out, size);
}

static bool learn_from_debug_frames(struct module *module, uintptr_t address)
{
    uint64_t header = frame_index_of_debug_frames(&module->debug_frames, &module->image);
    struct unwind_data data = {&module->range, header + module->image.bias, read_debug_frames,
                               module};
    return header && learn_function(&data, address);
}

static bool find_go_function(struct module *module, uintptr_t address, struct go_function *function)
{
    const struct image *image = image_of(module);
    return go_find_function(&module->go_table, image, address - image->bias, function);
}

bool module_is_go_code(struct module *module, uintptr_t address)
{
    struct go_function function;
    return find_go_function(module, address, &function);
}

bool module_go_extent(struct module *module, uintptr_t address, struct go_extent *extent)
{
    struct go_function function;
    if (!find_go_function(module, address, &function)) {
        return false;
    }
    uintptr_t bias = module->image.bias;
    *extent = (struct go_extent){
        bias + function.start, bias + function.end,
        go_frame_size(&module->go_table, &module->image, &function, address - bias)};
    return true;
}

uintptr_t module_go_systemstack(struct module *module)
{
    const struct image *image = image_of(module);
    uint64_t start = go_find_systemstack(&module->go_table, image);
    return start ? image->bias + start : 0;
}

uintptr_t module_variable_address(struct module *module, const char *name)
{
    const struct image *image = image_of(module);
    uint64_t address = symbol_table_find_export(image, name);
    return address ? image->bias + address : 0;
}

static rule_id rule_at(const struct module *module, uintptr_t address)
{
    return rule_table_find(&module->range.rules, address - module->range.start);
}

bool module_learn(struct module *module, uintptr_t address)
{
    if (rule_at(module, address) != RULE_UNLEARNED) {
        return true;
    }
    struct unwind_data data = unwind_data_of(module);
    struct go_function function;
    if (learn_function(&data, address)) {
        return true;
    }
    if (find_go_function(module, address, &function)) {
        go_learn_function(&module->go_table, &module->image, &function, &module->range);
        return rule_at(module, address) != RULE_UNLEARNED;
    }
    return learn_from_debug_frames(module, address);
}

static const struct symbol *symbol_at(struct module *module, uintptr_t address)
{
    const struct image *image = image_of(module);
    if (!module->has_loaded_symbols) {
        module->has_loaded_symbols = true;
        symbols_load(&module->symbols, image);
    }
    return symbols_find(&module->symbols, image, address - image->bias);
}

static uintptr_t start_of(const struct module *module, const struct symbol *symbol)
{
    return module->image.bias + module->image.start + symbol->start;
}

uintptr_t module_symbol_start(struct module *module, uintptr_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    return symbol ? start_of(module, symbol) : 0;
}

/* Where a function's name is to be read from. At most one is given. */
struct name_source {
    const struct symbol *symbol;
    const struct go_function *in_go;
    const struct plt_stub *stub;
};

static void read_names(struct module *module, struct name_source source,
                       struct log_function *function)
{
    char name[FORMAT_MAX_STRING];
    size_t length = 0;
    if (source.symbol) {
        char others[FORMAT_MAX_STRING];
        length = symbols_read_names(&module->symbols, &module->image, source.symbol, name, others);
        if (others[0]) {
            function->other_names = arena_copy_text(&module->arena, others, strlen(others));
        }
    } else if (source.in_go) {
        length = go_read_name(&module->go_table, &module->image, source.in_go, name);
    } else if (source.stub) {
        length = plt_read_name(&module->symbols, &module->image, source.stub, name);
    }
    if (length) {
        function->name = arena_copy_text(&module->arena, name, length);
    }
}

static enum unwind_gap unwind_gap_at(struct module *module, uintptr_t address)
{
    bool is_learned = module_learn(module, address);
    if (is_learned && rule_at(module, address) != RULE_UNUSABLE) {
        return UNWIND_GAP_NONE;
    }
    if (module_is_go_code(module, address)) {
        return UNWIND_GAP_GO_SWITCH;
    }
    if (is_learned) {
        return UNWIND_GAP_UNUSABLE;
    }
    if (module->go_table.is_unknown) {
        return UNWIND_GAP_GO_VERSION;
    }
    return module->debug_frames.is_compressed ? UNWIND_GAP_COMPRESSED : UNWIND_GAP_NO_DATA;
}

/* A function whose unwind data fails only in places is logged once more for those. */
static const struct log_function *function_from(struct module *module, uintptr_t address,
                                                uintptr_t start, struct name_source source)
{
    enum unwind_gap gap = unwind_gap_at(module, address);
    uint64_t key = ((start - module->image.bias) * UNWIND_GAP_COUNT + gap) << 1 |
                   (source.symbol || source.in_go || source.stub);
    struct log_function *function = (void *)(uintptr_t)number_map_get(&module->functions, key);
    if (function) {
        return function;
    }
    function = arena_alloc(&module->arena, sizeof *function);
    if (!function) {
        return NULL;
    }
    function->key = new_function_key();
    function->module = &module->log;
    function->start = start - module->image.bias;
    function->unwind_gap = gap;
    read_names(module, source, function);
    number_map_put(&module->functions, key, (uintptr_t)function);
    return function;
}

const struct log_function *module_function_at(struct module *module, uintptr_t address)
{
    const struct symbol *symbol = symbol_at(module, address);
    if (symbol && symbol->size) {
        return function_from(module, address, start_of(module, symbol),
                             (struct name_source){.symbol = symbol});
    }
    uintptr_t bias = module->image.bias;
    struct plt_stub stub;
    if (plt_find_stub(&module->image, address - bias, &stub)) {
        return function_from(module, address, bias + stub.start,
                             (struct name_source){.stub = &stub});
    }
    /* Unwind data knows the bounds of functions that have no symbol, or one with no size. */
    struct unwind_data data = unwind_data_of(module);
    uintptr_t start = find_function_start(&data, address);
    struct go_function in_go;
    if (!start && find_go_function(module, address, &in_go)) {
        return function_from(module, address, bias + in_go.start,
                             (struct name_source){.in_go = &in_go});
    }
    if (start) {
        symbol = symbol_at(module, start);
        symbol = symbol && symbol->size == 0 ? symbol : NULL;
    }
    return function_from(module, address, start ? start : address,
                         (struct name_source){.symbol = symbol});
}
