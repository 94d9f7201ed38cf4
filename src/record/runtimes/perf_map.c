#include "runtimes/perf_map.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "format/perf_map_line.h"
#include "process/proc_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PIECE_SIZE = 32 * 1024,
    FINGERPRINTED_END_SIZE = 4096,
    MOST_MEMORY = 64 * 1024 * 1024,
    START_TIME_FIELD = 22,
};

/* Both a file's time and a process's start are known only to a tick. */
#define TIME_SLACK_NS (20 * NS_PER_MS)

struct perf_map {
    perf_map_opener *open; /* NULL for the map of this process */
    void *context;
    struct code_index *index; /* NULL until the file is found */
    struct arena entries;
    size_t memory;
    struct own_fd file;
    uint64_t offset;
    uint64_t fingerprint; /* of what was read, up to the offset */
    bool is_in_long_line;
    uint64_t read_at_ns;
};

static struct perf_map own_map;
static struct perf_map *map = &own_map;

/* In Unix time; 0 if it is not known. */
static uint64_t process_start_ns(const char *stat_text)
{
    const char *field = strrchr(stat_text, ')'); /* the end of the second field */
    for (int i = 2; field && i < START_TIME_FIELD; i++) {
        field = strchr(field + 1, ' ');
    }
    if (!field) {
        return 0;
    }
    uint64_t since_boot_ns =
        strtoull(field, NULL, 10) * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    return clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + since_boot_ns;
}

/* Anyone can write to /tmp, and an earlier process with this pid may have left its map there. */
bool perf_map_belongs_to(const struct own_fd *file, uid_t user, const char *stat_text)
{
    struct stat status;
    return own_fstat(file->number, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_uid == user || status.st_uid == 0) &&
           ns_of_timespec(status.st_mtim) + TIME_SLACK_NS >= process_start_ns(stat_text);
}

static struct own_fd open_own_file(void)
{
    char path[sizeof "/tmp/perf-2147483647.map" + 1];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    struct own_fd file = own_fd_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file.number >= 0) {
        char stat_text[1024];
        proc_read_thread_file(getpid(), "stat", stat_text, sizeof stat_text);
        if (!perf_map_belongs_to(&file, geteuid(), stat_text)) {
            own_fd_close(&file);
        }
    }
    return file;
}

static struct own_fd open_named_file(void)
{
    return map->open ? map->open(map->context) : open_own_file();
}

static bool open_file(void)
{
    map->file = open_named_file();
    map->index = map->file.number >= 0 ? memory_alloc(sizeof *map->index) : NULL;
    if (!map->index) {
        own_fd_close(&map->file);
    }
    return map->index != NULL;
}

static void forget_entries(void)
{
    memset(map->index, 0, sizeof *map->index);
    arena_clear(&map->entries);
    map->memory = 0;
}

static void add_line(const char *text)
{
    struct perf_map_line line;
    if (!perf_map_line_parse(text, &line) || line.start >= CODE_ADDRESS_LIMIT) {
        return;
    }
    /* Stopping instead would leave old names on new code. */
    if (map->memory > MOST_MEMORY) {
        forget_entries();
    }
    struct generated_code *code = arena_alloc(&map->entries, sizeof *code + line.name_length + 1);
    if (!code) {
        return;
    }
    map->memory += sizeof *code + line.name_length;
    code->function.kind = FUNCTION_JIT;
    code->function.name = memcpy(code + 1, line.name, line.name_length);
    code->function.start = line.start;
    code->end = line.start + line.size;
    code->removed_ns = NEVER;
    code->step = PROF_JIT_FRAME_POINTER;
    struct generated_code *replaced = code_index_find_unremoved(map->index, line.start);
    if (replaced) {
        code_index_drop(replaced);
    }
    code_index_add(map->index, code);
}

/* Returns how much is dealt with. A line that is still being written is left for the next time. */
static size_t add_lines(char *piece, size_t size)
{
    char *line = piece;
    for (char *end; (end = memchr(line, '\n', size - (size_t)(line - piece))); line = end + 1) {
        *end = '\0';
        if (!map->is_in_long_line) {
            add_line(line);
        }
        map->is_in_long_line = false;
    }
    if (line > piece || size < PIECE_SIZE) {
        return (size_t)(line - piece);
    }
    piece[FORMAT_MAX_STRING] = '\0';
    if (!map->is_in_long_line) {
        add_line(piece);
    }
    map->is_in_long_line = true;
    return size;
}

/* Of both ends. A map that is dumped afresh is not likely to have the same ones. */
static uint64_t take_fingerprint(void)
{
    char ends[2][FINGERPRINTED_END_SIZE] = {{0}};
    size_t size = map->offset < sizeof ends[0] ? map->offset : sizeof ends[0];
    syscall(SYS_pread64, map->file.number, ends[0], size, (uint64_t)0);
    syscall(SYS_pread64, map->file.number, ends[1], size, map->offset - size);
    return hash_bytes(0, ends, sizeof ends);
}

static void start_afresh(void)
{
    forget_entries();
    map->offset = 0;
    map->is_in_long_line = false;
}

/* A map that is only deleted stays true. */
static void follow_replacement(struct stat *status)
{
    struct own_fd file = status->st_nlink == 0 ? open_named_file() : OWN_FD_NONE;
    if (file.number >= 0) {
        own_fd_close(&map->file);
        map->file = file;
        own_fstat(file.number, status);
        start_afresh();
    }
}

static void read_on(void)
{
    struct stat status;
    if (!own_fd_is_usable(&map->file) || own_fstat(map->file.number, &status) != 0) {
        return;
    }
    follow_replacement(&status);
    if (map->offset && take_fingerprint() != map->fingerprint) {
        start_afresh();
    }
    if ((uint64_t)status.st_size <= map->offset) {
        return;
    }
    char piece[PIECE_SIZE];
    for (size_t done = 1; done > 0 && map->offset < (uint64_t)status.st_size; map->offset += done) {
        long size = syscall(SYS_pread64, map->file.number, piece, sizeof piece, map->offset);
        done = size > 0 ? add_lines(piece, (size_t)size) : 0;
    }
    map->fingerprint = take_fingerprint();
}

struct generated_code *perf_map_find(uintptr_t address, uint64_t time_ns)
{
    if (map->read_at_ns <= time_ns) {
        map->read_at_ns = clock_now();
        if (map->index || open_file()) {
            read_on();
        }
    }
    return map->index ? code_index_find(map->index, address, time_ns) : NULL;
}

static void release(struct perf_map *released)
{
    if (released->index) {
        own_fd_close(&released->file);
        arena_clear(&released->entries);
        memory_free(released->index, sizeof *released->index);
    }
}

struct perf_map *perf_map_create(perf_map_opener *open, void *context)
{
    struct perf_map *created = memory_alloc(sizeof *created);
    if (created) {
        *created = (struct perf_map){.open = open, .context = context};
    }
    return created;
}

void perf_map_select(struct perf_map *selected)
{
    map = selected;
}

void perf_map_destroy(struct perf_map *destroyed)
{
    map = map == destroyed ? &own_map : map;
    release(destroyed);
    memory_free(destroyed, sizeof *destroyed);
}

bool perf_map_is_open(void)
{
    return own_map.index != NULL;
}

void perf_map_close(void)
{
    release(&own_map);
    perf_map_reset_after_fork();
}

void perf_map_reset_after_fork(void)
{
    memset(&own_map, 0, sizeof own_map);
}
