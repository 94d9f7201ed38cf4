#include "cli/annotate_asm.h"

#include "base/compare.h"
#include "base/table.h"
#include "cli/disassembler.h"
#include "cli/rows.h"
#include "command/message.h"
#include "command/names.h"
#include "text/inert.h"

#include <inttypes.h>
#include <string.h>

enum { CONTEXT_INSTRUCTIONS = 4 };

struct sampled_address {
    uint64_t address; /* the key; for a call, that of its last byte */
    const struct prof_frame *frame;
    const struct prof_stack *last_leaf; /* so that recursion counts once */
    uint64_t self_ns;
    uint64_t total_ns;
};

struct instruction_time {
    const struct prof_frame *frame;
    uint64_t self_ns;
    uint64_t total_ns;
};

static void add_stack(struct table *addresses, const struct prof_function *function,
                      const struct prof_stack *leaf, uint64_t ns)
{
    bool is_running = true; /* this frame's instruction, rather than something that it called */
    for (const struct prof_stack *stack = leaf; stack; stack = stack->caller) {
        const struct prof_frame *frame = stack->frame;
        uint64_t address = frame->address - frame->is_return_address;
        struct sampled_address *row =
            frame->function == function
                ? table_row(addresses, &address, sizeof address, sizeof *row)
                : NULL;
        if (row && row->last_leaf != leaf) {
            row->frame = frame;
            row->last_leaf = leaf;
            row->self_ns += is_running ? ns : 0;
            row->total_ns += ns;
        }
        is_running &= frame->is_inlined;
    }
}

/* Of the machine-code function that it is in. An inlined function may be in many. */
static uint64_t start_of(const struct sampled_address *row)
{
    return row->frame->address - row->frame->offset;
}

static int by_address(const void *left, const void *right)
{
    const struct sampled_address *a = *(void *const *)left;
    const struct sampled_address *b = *(void *const *)right;
    return then_by(COMPARE(start_of(a), start_of(b)), COMPARE(a->address, b->address));
}

static struct instruction_time *time_instructions(const struct disassembly *code, void **rows,
                                                  size_t count)
{
    struct instruction_time *times = pool_alloc(code->count, sizeof *times);
    for (size_t i = 0, at = 0; i < count; i++) {
        const struct sampled_address *row = rows[i];
        while (at + 1 < code->count && code->instructions[at + 1].address <= row->address) {
            at++;
        }
        times[at].frame = row->frame;
        times[at].self_ns += row->self_ns;
        times[at].total_ns += row->total_ns;
    }
    return times;
}

static bool is_near_time(const struct instruction_time *times, size_t count, size_t index)
{
    size_t first = index > CONTEXT_INSTRUCTIONS ? index - CONTEXT_INSTRUCTIONS : 0;
    for (size_t i = first; i < count && i <= index + CONTEXT_INSTRUCTIONS; i++) {
        if (times[i].frame) {
            return true;
        }
    }
    return false;
}

static void print_code(FILE *out, enum metric metric, const struct disassembly *code,
                       const struct instruction_time *times, uint64_t whole_ns)
{
    size_t next = 0; /* after the last one shown, if any was */
    for (size_t i = 0; i < code->count; i++) {
        if (!is_near_time(times, code->count, i)) {
            continue;
        }
        if (next > 0 && next < i) {
            rows_print_times(out, metric, 0, 0, whole_ns);
            fputs("     ...\n", out);
        }
        next = i + 1;
        rows_print_times(out, metric, times[i].self_ns, times[i].total_ns, whole_ns);
        fprintf(out, "%8" PRIx64 " ", code->instructions[i].address);
        for (char *rest = code->instructions[i].text; rest;) {
            fputc(' ', out);
            inert_print(out, strsep(&rest, "\t"));
        }
        if (times[i].frame && times[i].frame->line) {
            print_file_and_line(out, times[i].frame->file, times[i].frame->line);
        }
        fputc('\n', out);
    }
}

int annotate_instructions(FILE *out, const struct invocation *invocation,
                          const prof_profile *profile, const struct prof_function *function)
{
    if (!function->module) {
        return fail_with("the machine code of %s is in no file, so it cannot be shown",
                         function->name);
    }
    struct table addresses = {0};
    const struct prof_stack *leaf;
    uint64_t ns;
    for (size_t i = 0; (leaf = prof_profile_stack(profile, i, &ns)); i++) {
        add_stack(&addresses, function, leaf, ns);
    }
    void **rows = table_sorted(&addresses, by_address);
    for (size_t first = 0, end = 0; first < addresses.count; first = end) {
        while (end < addresses.count && start_of(rows[end]) == start_of(rows[first])) {
            end++;
        }
        const struct sampled_address *last = rows[end - 1];
        struct disassembly code;
        int status =
            disassemble(invocation, function->module, start_of(last), last->address, &code);
        if (status != STATUS_DONE) {
            return status;
        }
        fputs("     self             total          address  instruction", out);
        if (strcmp(last->frame->symbol, function->symbol) != 0) {
            fputs(" in ", out);
            inert_print(out, last->frame->symbol);
        }
        fputc('\n', out);
        print_code(out, invocation->metric, &code,
                   time_instructions(&code, rows + first, end - first),
                   prof_profile_totals(profile)->weight_ns);
    }
    return STATUS_DONE;
}
