#include "outside/mapped_image.h"

#include "base/clock.h"
#include "process/subject.h"
#include "unwind/code_map.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

struct search {
    pid_t tid;
    const struct mapping *mapping;
    bool has_looked_in_memory;
    uintptr_t header;     /* the address of the ELF header in the process, or 0 */
    uint64_t fingerprint; /* of the bytes there; 0 if they cannot be read */
};

static void note_header(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    if (mapping->offset == 0 && mapping->start <= search->mapping->start &&
        strcmp(mapping->path, search->mapping->path) == 0) {
        search->header = mapping->start;
    }
}

static bool look_in_memory(struct search *search)
{
    if (!search->has_looked_in_memory) {
        search->has_looked_in_memory = true;
        target_list_mappings(search->tid, note_header, search);
        uint8_t first_bytes[FINGERPRINTED_SIZE];
        if (search->header && subject_read(first_bytes, search->header, sizeof first_bytes)) {
            search->fingerprint = fingerprint_of(first_bytes);
        }
    }
    return search->fingerprint != 0;
}

/* An inode's number is given out again once its file is deleted and no longer mapped. Btrfs and
 * overlayfs report another device than the mapping has, so there the number alone has to do, unless
 * root would thus be reading a secret. */
static bool has_inode_of(const struct stat *status, const struct mapping *mapping)
{
    uint64_t mapped_unix_ns = clock_read(CLOCK_REALTIME) - clock_now() + mapping->time_ns;
    return status->st_ino == mapping->inode && ns_of_timespec(status->st_ctim) <= mapped_unix_ns &&
           (status->st_dev == mapping->device || geteuid() != 0 || status->st_mode & S_IROTH);
}

static bool is_mapped_file(struct search *search, const struct own_fd *file)
{
    struct stat status;
    if (file->number < 0 || fstat(file->number, &status) != 0) {
        return false;
    }
    /* It is plainly another file then, though its first bytes may well be the same. */
    if (status.st_dev == search->mapping->device && status.st_ino != search->mapping->inode) {
        return false;
    }
    uint8_t first_bytes[FINGERPRINTED_SIZE] = {0};
    return has_inode_of(&status, search->mapping) ||
           (look_in_memory(search) && pread(file->number, first_bytes, sizeof first_bytes, 0) > 0 &&
            fingerprint_of(first_bytes) == search->fingerprint);
}

static bool accept_file(struct search *search, struct own_fd file, struct image *image)
{
    if (!is_mapped_file(search, &file)) {
        own_fd_close(&file);
    }
    image->file = file;
    return file.number >= 0;
}

/* The links work for a deleted file too, but the second takes privilege. */
static bool find_file(struct search *search, pid_t relative, struct image *image)
{
    const struct mapping *mapping = search->mapping;
    char link[sizeof "map_files/-" + 4 * sizeof(uintptr_t)];
    snprintf(link, sizeof link, "map_files/%" PRIxPTR "-%" PRIxPTR, mapping->start, mapping->end);
    return accept_file(search, target_open_file(search->tid, mapping->path, 0), image) ||
           accept_file(search, target_open_link(search->tid, "exe"), image) ||
           accept_file(search, target_open_link(search->tid, link), image) ||
           (relative && accept_file(search, target_open_file(relative, mapping->path, 0), image)) ||
           accept_file(search, target_open_file(getpid(), mapping->path, 0), image) ||
           accept_file(search, target_open_by_inode(search->tid, mapping->inode, mapping->device),
                       image);
}

/* Every 64-bit process has the same one, so ours will do. Its section headers come last. */
static bool copy_vdso(struct image *image)
{
    const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    image->file = own_fd_identify(vdso ? memfd_create("vdso", MFD_CLOEXEC) : -1);
    return vdso && image->file.number >= 0 &&
           write(image->file.number, vdso, vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr)) > 0;
}

/* A loader first maps a whole file at once, so the mapping may reach past the code. */
static bool place(struct image *image, const struct mapping *mapping, uintptr_t *end)
{
    uint64_t in_page = (uint64_t)getpagesize() - 1;
    for (uint32_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];
        if (segment->is_code && (segment->offset & ~in_page) <= mapping->offset &&
            mapping->offset < segment->offset + segment->file_size) {
            image->bias = mapping->start - (segment->address - segment->offset + mapping->offset);
            image->mapped_at = image->bias + image->start;
            uintptr_t code_end =
                (image->bias + segment->address + segment->file_size + in_page) & ~in_page;
            *end = code_end < mapping->end ? code_end : mapping->end;
            return *end > mapping->start;
        }
    }
    return false;
}

static enum image_source parse(struct image *image, const struct mapping *mapping, uintptr_t *end,
                               enum image_source source)
{
    if (image_parse(image) && place(image, mapping, end)) {
        return source;
    }
    image_close(image);
    return IMAGE_NONE;
}

static bool is_shared_memory(const char *path)
{
    return strncmp(path, "/memfd:", strlen("/memfd:")) == 0 || strcmp(path, "/dev/zero") == 0;
}

static enum image_source open_image(pid_t tid, pid_t relative, const struct mapping *mapping,
                                    struct image *image, uintptr_t *end)
{
    struct search search = {.tid = tid, .mapping = mapping};
    subject_select(tid);
    if (!mapping->inode) {
        bool is_vdso = strcmp(mapping->path, "[vdso]") == 0 && copy_vdso(image);
        return is_vdso ? parse(image, mapping, end, IMAGE_FROM_FILE) : IMAGE_NONE;
    }
    if (find_file(&search, relative, image)) {
        return parse(image, mapping, end, IMAGE_FROM_FILE);
    }
    if (look_in_memory(&search)) {
        image->mapped_at = search.header;
        image->fingerprint = search.fingerprint;
        image->may_be_unloaded = true;
        return parse(image, mapping, end, IMAGE_FROM_MEMORY);
    }
    if (is_shared_memory(mapping->path)) {
        return IMAGE_NONE;
    }
    image->bias = image->mapped_at = mapping->start - mapping->offset;
    image->end = mapping->offset + (mapping->end - mapping->start);
    image->segments[image->segment_count++] =
        (struct image_segment){.memory_size = image->end, .is_code = true};
    *end = mapping->end;
    return IMAGE_UNREADABLE;
}

/* Some JITs map pieces of one memfd all the time, and each search would read /proc/PID/maps. */
enum image_source mapped_image_open(pid_t tid, pid_t relative, const struct mapping *mapping,
                                    struct image *image, uintptr_t *end)
{
    static ino_t last_plain_memory;
    *image = (struct image){.file = OWN_FD_NONE};
    bool is_memory = is_shared_memory(mapping->path);
    if (is_memory && mapping->inode == last_plain_memory) {
        return IMAGE_NONE;
    }
    enum image_source source = open_image(tid, relative, mapping, image, end);
    if (is_memory && source == IMAGE_NONE && image->segment_count == 0) {
        last_plain_memory = mapping->inode;
    }
    return source;
}
