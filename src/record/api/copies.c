#include "api/copies.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>

struct election {
    const struct calls *calls;
    const char *file;
    ElfW(Word) kind;
    unsigned linked_count;
};

static size_t padded(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

static void consider_notes(struct election *election, const struct dl_phdr_info *module,
                           const ElfW(Phdr) * segment)
{
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    const char *at = (const char *)(module->dlpi_addr + segment->p_vaddr);
    const char *end = at + segment->p_memsz;
    while (end - at >= (ptrdiff_t)sizeof(ElfW(Nhdr))) {
        ElfW(Nhdr) note;
        memcpy(&note, at, sizeof note);
        const char *content = at + padded(sizeof note + note.n_namesz, alignment);
        bool is_ours = note.n_namesz == sizeof COPY_NOTE_NAME &&
                       memcmp(at + sizeof note, COPY_NOTE_NAME, sizeof COPY_NOTE_NAME) == 0;
        election->linked_count += is_ours && note.n_type == COPY_IS_LINKED;
        if (is_ours && note.n_type > election->kind) {
            int32_t distance;
            memcpy(&distance, content, sizeof distance);
            election->calls = (const void *)(content + distance);
            election->file = module->dlpi_name;
            election->kind = note.n_type;
        }
        at = content + padded(note.n_descsz, alignment);
    }
}

static int consider_module(struct dl_phdr_info *module, size_t size, void *election)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_NOTE) {
            consider_notes(election, module, &module->dlpi_phdr[i]);
        }
    }
    return 0;
}

const struct calls *copies_elect(const struct calls *own)
{
    struct election election = {.calls = own, .file = ""};
    dl_iterate_phdr(consider_module, &election);
    /* The handler and the threads outlive any dlclose, so their code must too. */
    if (election.calls == own && election.file[0]) {
        dlopen(election.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
    return election.calls;
}

unsigned copies_count(void)
{
    struct election election = {0};
    dl_iterate_phdr(consider_module, &election);
    return election.linked_count; /* the preloaded copy has both notes */
}
