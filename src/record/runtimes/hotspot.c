#include "runtimes/hotspot.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "process/modules.h"
#include "process/subject.h"

#include <string.h>

enum { REMEMBERED_SITES = 4096, MOST_NAME_MEMORY = 32 * 1024 * 1024 };

#define NAME_LIFE_NS NS_PER_SECOND

struct java_function {
    struct generated_code code;
    uint64_t checked_ns;
    char name[];
};

struct jvm {
    struct hotspot_memory memory;
    struct number_map functions; /* by address */
    struct arena arena;
    size_t name_memory;
    struct java_site sites[REMEMBERED_SITES];
};

static struct hotspot own;
static struct hotspot *process = &own;

static bool is_libjvm(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash && strcmp(slash, "/libjvm.so") == 0;
}

/* A stack with Java on it also has return addresses into the JVM, so the view has seen that. */
static struct module *find_libjvm(struct code_view *view)
{
    for (size_t i = 0; i < code_map.permanent_count; i++) {
        struct module *module = modules_find(view, code_map.permanent[i]->start);
        if (module && is_libjvm(module->log.path)) {
            return module;
        }
    }
    for (uint32_t i = 0; i < view->count; i++) {
        struct module *module = modules_find(view, view->sightings[i].start);
        if (module && is_libjvm(module->log.path)) {
            return module;
        }
    }
    return NULL;
}

/* Frames have been tried on x86-64 alone. */
static struct jvm *find_jvm(struct code_view *view)
{
    struct module *libjvm = process->jvm || process->is_unreadable ? NULL : find_libjvm(view);
    if (libjvm) {
        struct hotspot_layout layout;
        bool is_read = CPU_ELF_MACHINE == EM_X86_64 && hotspot_layout_read(&layout, libjvm);
        process->jvm = is_read ? memory_alloc(sizeof *process->jvm) : NULL;
        process->is_unreadable = !process->jvm;
        if (process->jvm) {
            process->jvm->memory.layout = layout;
        }
    }
    return process->jvm;
}

static struct java_function *function_at(const struct jvm *jvm, uintptr_t address)
{
    return (void *)(uintptr_t)number_map_get(&jvm->functions, address);
}

/* An earlier function at the address is kept in memory, since waits and blocks may point to it. */
static bool give_name(struct jvm *jvm, uintptr_t address, const char *name)
{
    struct java_function *function = function_at(jvm, address);
    if (!function || strcmp(function->name, name) != 0) {
        size_t size = sizeof *function + strlen(name) + 1;
        bool has_room = jvm->name_memory < MOST_NAME_MEMORY && address < CODE_ADDRESS_LIMIT;
        function = has_room ? arena_alloc(&jvm->arena, size) : NULL;
        if (!function) {
            number_map_remove(&jvm->functions, address);
            return false;
        }
        jvm->name_memory += size;
        memcpy(function->name, name, size - sizeof *function);
        function->code.function =
            (struct log_function){.kind = FUNCTION_JIT, .name = function->name, .start = address};
        number_map_put(&jvm->functions, address, (uintptr_t)function);
    }
    function->checked_ns = clock_now();
    return true;
}

/* From outside, the last samples of a process are named after it has ended. */
static bool has_ended(const struct jvm *jvm)
{
    uint8_t byte;
    return !subject_read(&byte, jvm->memory.call_stub_return, sizeof byte);
}

bool hotspot_name_method(uintptr_t method, uint64_t time_ns)
{
    struct jvm *jvm = process->jvm;
    const struct java_function *known = method ? function_at(jvm, method) : NULL;
    if (known && time_ns < known->checked_ns + NAME_LIFE_NS) {
        return true;
    }
    char name[JAVA_NAME_SIZE];
    if (hotspot_read_method_name(&jvm->memory, method, name)) {
        return give_name(jvm, method, name);
    }
    return known && has_ended(jvm);
}

static enum java_code kind_of_blob(const char *name)
{
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0) {
        return JAVA_COMPILED;
    }
    if (strcmp(name, "Interpreter") == 0) {
        return JAVA_INTERPRETER;
    }
    bool jumps_on = strcmp(name, "vtable chunks") == 0 || strcmp(name, "I2C/C2I adapters") == 0 ||
                    strcmp(name, "InlineCacheBuffer") == 0;
    return jumps_on ? JAVA_DISPATCH : JAVA_STUB;
}

static bool read_site(struct jvm *jvm, struct java_site *site)
{
    uintptr_t address = hotspot_find_blob(&jvm->memory, site->pc);
    char name[BLOB_NAME_SIZE];
    if (!address || !hotspot_read_blob(&jvm->memory, address, &site->blob) ||
        !hotspot_read_blob_name(&jvm->memory, &site->blob, name)) {
        return false;
    }
    site->kind = kind_of_blob(name);
    if (site->kind == JAVA_COMPILED && site->is_return_address) {
        site->count = hotspot_read_inlined(&jvm->memory, &site->blob, site->pc, site->functions);
    }
    if (site->count) {
        return true;
    }
    site->count = 1;
    if (site->kind == JAVA_COMPILED) {
        site->functions[0] = site->blob.method;
        return true;
    }
    bool is_call_stub = site->pc == jvm->memory.call_stub_return;
    site->functions[0] = is_call_stub ? site->pc : address;
    give_name(jvm, site->functions[0], is_call_stub ? "call_stub" : name);
    return true;
}

static bool is_unchanged(struct jvm *jvm, const struct java_site *site)
{
    const struct hotspot_blob *before = &site->blob;
    struct hotspot_blob now;
    if (!hotspot_read_blob(&jvm->memory, before->address, &now)) {
        return has_ended(jvm);
    }
    return now.name == before->name && now.code == before->code &&
           (site->kind != JAVA_COMPILED ||
            (now.method == before->method && now.compile_id == before->compile_id &&
             hotspot_find_blob(&jvm->memory, site->pc) == before->address));
}

const struct java_site *hotspot_site_at(struct code_view *view, uintptr_t pc,
                                        bool is_return_address, uint64_t time_ns)
{
    struct jvm *jvm = find_jvm(view);
    if (!jvm || !pc) {
        return NULL;
    }
    hotspot_read_after(&jvm->memory, time_ns);
    if (!jvm->memory.heap_count && !hotspot_find_code_cache(&jvm->memory)) {
        return NULL;
    }
    struct java_site *site = &jvm->sites[hash_number(pc + is_return_address) % REMEMBERED_SITES];
    bool is_known = site->pc == pc && site->is_return_address == is_return_address;
    if (is_known && time_ns < site->checked_ns) {
        return site;
    }
    if (!is_known || !is_unchanged(jvm, site)) {
        struct java_site fresh = {.pc = pc, .is_return_address = is_return_address};
        if (!read_site(jvm, &fresh)) {
            return NULL;
        }
        *site = fresh;
    }
    site->checked_ns = jvm->memory.fresh_since_ns;
    return site;
}

struct generated_code *hotspot_function_at(uintptr_t address)
{
    struct java_function *function =
        process->jvm && address ? function_at(process->jvm, address) : NULL;
    return function ? &function->code : NULL;
}

void hotspot_select(struct hotspot *selected)
{
    process = selected;
}

void hotspot_release(struct hotspot *released)
{
    process = process == released ? &own : process;
    if (released->jvm) {
        number_map_clear(&released->jvm->functions);
        arena_clear(&released->jvm->arena);
        memory_free(released->jvm, sizeof *released->jvm);
    }
    *released = (struct hotspot){0};
}

bool hotspot_is_found(void)
{
    return own.jvm != NULL;
}

void hotspot_close(void)
{
    hotspot_release(&own);
}

void hotspot_reset_after_fork(void)
{
    own = (struct hotspot){0};
}
