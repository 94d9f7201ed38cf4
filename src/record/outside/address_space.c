#include "outside/address_space.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/pool.h"
#include "process/module.h"
#include "process/subject.h"
#include "runtimes/perf_map.h"
#include "stacks/generated_step.h"
#include "stacks/naming.h"
#include "unwind/learner.h"

#include <errno.h>
#include <string.h>

/* Modules that nobody maps are kept for the next process, but each holds its file open. */
enum { MOST_UNUSED_MODULES = 128 };

struct shared_module {
    struct module *module; /* NULL: the id is free */
    enum image_source source;
    dev_t device;
    ino_t inode;
    uint64_t offset;
    size_t mapped_size;
    uint64_t modified_ns; /* a file can be rewritten in place between two runs */
    size_t users;
};

struct placement {
    uintptr_t start;
    uintptr_t end;
    struct shared_module *shared;
};

static struct {
    struct shared_module by_id[MAX_TRANSIENT_MODULES]; /* from 1 */
    size_t id_limit;
    const struct address_space *selected;
    size_t range_capacity;
} spaces;

int address_spaces_open(void)
{
    return rules_open() ? learner_prepare() : failure(ENOMEM, "there is no memory for unwinding");
}

static void forget_unused_modules(void)
{
    naming_forget();
    for (size_t id = 1; id < spaces.id_limit; id++) {
        if (spaces.by_id[id].users == 0) {
            module_destroy(spaces.by_id[id].module);
            spaces.by_id[id].module = NULL;
            code_map.transient[id] = NULL;
        }
    }
}

void address_spaces_close(void)
{
    forget_unused_modules();
    generated_steps_forget();
    rules_close();
    code_map.permanent_count = 0;
    subject_select(0);
}

/* Returns 0 if all are taken. */
static size_t find_free_id(void)
{
    size_t unused = 0;
    for (size_t id = 1; id < spaces.id_limit; id++) {
        unused += spaces.by_id[id].module && spaces.by_id[id].users == 0;
    }
    if (unused >= MOST_UNUSED_MODULES || (unused && spaces.id_limit == MAX_TRANSIENT_MODULES)) {
        forget_unused_modules();
    }
    for (size_t id = 1; id < MAX_TRANSIENT_MODULES; id++) {
        if (!spaces.by_id[id].module) {
            spaces.id_limit = id < spaces.id_limit ? spaces.id_limit : id + 1;
            return id;
        }
    }
    return 0;
}

static uint64_t modified_ns(const struct image *image)
{
    struct stat status;
    return fstat(image->file.number, &status) == 0 ? ns_of_timespec(status.st_mtim) : 0;
}

static struct shared_module *open_module(pid_t tid, pid_t relative, const struct mapping *mapping)
{
    struct image image;
    uintptr_t end;
    enum image_source source = mapped_image_open(tid, relative, mapping, &image, &end);
    size_t id = source == IMAGE_NONE ? 0 : find_free_id();
    struct module *module =
        id ? module_create_from(&image, mapping->start, end, mapping->path) : NULL;
    if (!module) {
        image_close(&image);
        return NULL;
    }
    module->range.transient_id = (uint16_t)id;
    code_map.transient[id] = &module->range;
    spaces.by_id[id] = (struct shared_module){
        .module = module,
        .source = source,
        .device = mapping->device,
        .inode = mapping->inode,
        .offset = mapping->offset,
        .mapped_size = mapping->end - mapping->start,
        .modified_ns = modified_ns(&image),
    };
    return &spaces.by_id[id];
}

static bool is_in_space(const struct address_space *space, const struct shared_module *shared)
{
    for (size_t i = 0; i < space->count; i++) {
        if (space->placements[i].shared == shared) {
            return true;
        }
    }
    return false;
}

static bool has_file_of(const struct shared_module *shared, const struct mapping *mapping)
{
    return shared->module && shared->inode == mapping->inode && shared->device == mapping->device &&
           strcmp(shared->module->log.path, mapping->path) == 0;
}

/* A module has one address at a time, so a file that a process maps twice needs two. */
static struct shared_module *find_module(const struct address_space *space,
                                         const struct mapping *mapping)
{
    for (size_t id = 1; id < spaces.id_limit; id++) {
        struct shared_module *shared = &spaces.by_id[id];
        if (has_file_of(shared, mapping) && shared->source == IMAGE_FROM_FILE &&
            shared->offset == mapping->offset &&
            shared->mapped_size == mapping->end - mapping->start &&
            shared->modified_ns == modified_ns(&shared->module->image) &&
            !is_in_space(space, shared)) {
            return shared;
        }
    }
    return NULL;
}

/* mprotect reports a piece of a mapping as if it were new. */
static bool is_mapped_already(const struct placement *placement, const struct mapping *mapping)
{
    const struct shared_module *shared = placement->shared;
    return has_file_of(shared, mapping) && placement->start <= mapping->start &&
           mapping->end <= placement->end && mapping->end - mapping->start < shared->mapped_size &&
           placement->start - shared->offset == mapping->start - mapping->offset;
}

void address_space_map(struct address_space *space, pid_t tid, pid_t relative,
                       const struct mapping *mapping)
{
    size_t first = 0;
    while (first < space->count && space->placements[first].end <= mapping->start) {
        first++;
    }
    if (first < space->count && is_mapped_already(&space->placements[first], mapping)) {
        return;
    }
    spaces.selected = NULL;
    space->placements = pool_reserve(space->placements, &space->capacity, space->count + 1,
                                     sizeof *space->placements);
    struct placement *place = &space->placements[first];
    while (first < space->count && place->start < mapping->end) {
        place->shared->users--;
        memmove(place, place + 1, (--space->count - first) * sizeof *place);
    }
    struct shared_module *shared = find_module(space, mapping);
    shared = shared ? shared : open_module(tid, relative, mapping);
    if (shared) {
        const struct code_range *range = &shared->module->range;
        memmove(place + 1, place, (space->count++ - first) * sizeof *place);
        *place = (struct placement){mapping->start, mapping->start + (range->end - range->start),
                                    shared};
        shared->users++;
    }
}

static void map_if_code(const struct mapping *mapping, void *context)
{
    struct address_space *space = context;
    if (mapping->is_code) {
        address_space_map(space, space->tid, 0, mapping);
    }
}

void address_space_read(struct address_space *space, pid_t tid)
{
    space->tid = tid;
    target_list_mappings(tid, map_if_code, space);
}

void address_space_copy(struct address_space *space, const struct address_space *parent)
{
    space->placements = pool_reserve(space->placements, &space->capacity, parent->count + 1,
                                     sizeof *space->placements);
    for (space->count = 0; space->count < parent->count; space->count++) {
        space->placements[space->count] = parent->placements[space->count];
        space->placements[space->count].shared->users++;
    }
}

void address_space_clear(struct address_space *space)
{
    spaces.selected = NULL;
    for (size_t i = 0; i < space->count; i++) {
        space->placements[i].shared->users--;
    }
    pool_free(space->placements);
    if (space->perf_map) {
        perf_map_destroy(space->perf_map);
    }
    hotspot_release(&space->hotspot);
    *space = (struct address_space){0};
}

static struct own_fd open_perf_map(void *space)
{
    return target_open_perf_map(((const struct address_space *)space)->tid);
}

void address_space_select(struct address_space *space, pid_t tid)
{
    space->tid = tid;
    subject_select(tid);
    if (spaces.selected == space) {
        return;
    }
    spaces.selected = space;
    space->perf_map = space->perf_map ? space->perf_map : perf_map_create(open_perf_map, space);
    pool_require(space->perf_map != NULL);
    perf_map_select(space->perf_map);
    hotspot_select(&space->hotspot);
    /* The records come in order of time, so these hold for the whole of a walk. */
    code_map.permanent = pool_reserve(code_map.permanent, &spaces.range_capacity, space->count + 1,
                                      sizeof(struct code_range *));
    code_map.permanent_count = space->count;
    for (size_t i = 0; i < space->count; i++) {
        struct module *module = space->placements[i].shared->module;
        module_move(module, space->placements[i].start);
        code_map.permanent[i] = &module->range;
    }
}
