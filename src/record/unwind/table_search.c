#include "unwind/table_search.h"

#include <stddef.h>
#include <string.h>

/* unw_dyn_info_t, as libunwind has it in any version. */
struct table_description {
    void *links[2];
    unw_word_t code_start;
    unw_word_t code_end;
    unw_word_t global_pointer;
    int32_t format;
    int32_t padding;
    unw_word_t words[8];
};

/* The others say which of `words` has the table's base. Its length and its address follow. */
enum layout { LAYOUT_UNTRIED = 0, LAYOUT_BEFORE_1_6 = 1, LAYOUT_FROM_1_6 = 2, LAYOUT_UNKNOWN };

static enum layout layout;

enum { SPECIMEN_AT = 0x1000, FUNCTION_AT = 0x2000, FUNCTION_SIZE = 16 };

/* A table of one entry, the part that functions have in common (CIE), and one function (FDE). */
static const struct specimen {
    int32_t entry[2];
    uint32_t common[2];
    uint8_t common_content[8];
    uint32_t function[2];
    uint64_t function_range[2];
} specimen = {
    .entry = {FUNCTION_AT - SPECIMEN_AT, offsetof(struct specimen, function)},
    .common = {12, 0},                        /* its length, and the mark of its kind */
    .common_content = {1, '\0', 1, 0x78, 16}, /* version, extensions, two factors, a register */
    .function = {20, 20},                     /* its length, and how far back the common part is */
    .function_range = {FUNCTION_AT, FUNCTION_SIZE},
};

static int read_specimen(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int is_write,
                         void *argument)
{
    (void)space;
    (void)argument;
    if (is_write || address - SPECIMEN_AT > sizeof specimen - sizeof *word) {
        return -UNW_EINVAL;
    }
    memcpy(word, (const uint8_t *)&specimen + (address - SPECIMEN_AT), sizeof *word);
    return 0;
}

static struct table_description describe(const struct function_table *table, enum layout base_at)
{
    struct table_description description = {.code_start = table->code_start,
                                            .code_end = table->code_end,
                                            .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    description.words[base_at] = table->base;
    description.words[base_at + 1] = table->count; /* in words, and an entry is one word */
    description.words[base_at + 2] = table->entries;
    return description;
}

static bool finds_specimen(const struct libunwind *library, enum layout tried)
{
    static const struct function_table table = {FUNCTION_AT, FUNCTION_AT + FUNCTION_SIZE,
                                                SPECIMEN_AT, SPECIMEN_AT, 1};
    struct table_description description = describe(&table, tried);
    WITH_ROOM(unw_proc_info_t) info = {0};
    return library->search_unwind_table(library->trial_space, FUNCTION_AT + 1, &description,
                                        &info.value, 0, NULL) == 0 &&
           info.value.start_ip == table.code_start && info.value.end_ip == table.code_end;
}

bool table_search_works(const struct libunwind *library)
{
    if (layout == LAYOUT_UNTRIED) {
        library->get_accessors(library->trial_space)->access_mem = read_specimen;
        layout = finds_specimen(library, LAYOUT_FROM_1_6)     ? LAYOUT_FROM_1_6
                 : finds_specimen(library, LAYOUT_BEFORE_1_6) ? LAYOUT_BEFORE_1_6
                                                              : LAYOUT_UNKNOWN;
    }
    return layout != LAYOUT_UNKNOWN;
}

bool table_search(const struct libunwind *library, const struct function_table *table,
                  unw_word_t address, unw_proc_info_t *info, int needs_unwind_info, void *argument)
{
    struct table_description description = describe(table, layout);
    return library->search_unwind_table(library->space, address, &description, info,
                                        needs_unwind_info, argument) == 0;
}
