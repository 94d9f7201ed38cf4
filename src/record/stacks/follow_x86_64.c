/* Finds a frame's caller by following its code to a return.
 *
 * Every path to a return takes the frame down in the same way. So the code is run in thought, with
 * only the stack pointer and the frame pointer, each branch first not taken and then taken, until a
 * path returns. Calls are stepped over.
 *
 * A call that never returns may be followed by another function, whose return would take some stale
 * word for the return address. The ABI gives that away: the stack pointer is a multiple of 16 at a
 * call, and 8 more at a return. */
#include "process/modules.h"
#include "stacks/bare_step.h"
#include "stacks/code_reading.h"
#include "stacks/instruction_x86_64.h"

enum {
    WORD = sizeof(uintptr_t),
    CALL_ALIGNMENT = 16,
    PIECE_SIZE = 256,
    MOST_UNTRIED_PATHS = 64,
    REMEMBERED_TARGETS = 509,
};

/* For a register's value. It stays far from any stack, whatever a function adds to it. */
#define UNKNOWN (UINT64_C(1) << 62)

struct path {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    uintptr_t stored_fp; /* what the path itself has put on the stack, */
    uintptr_t stored_at; /* and where */
    bool has_called;
    bool has_just_popped;
};

enum outcome { GOES_ON, RETURNS, ENDS };

struct search {
    const struct stack_window *window;
    struct code_view *view;
    uintptr_t piece_start;
    size_t piece_size;
    uint8_t piece[PIECE_SIZE + INSTRUCTION_ROOM];
    size_t untried_count;
    struct path untried[MOST_UNTRIED_PATHS];
    uintptr_t targets[REMEMBERED_TARGETS];
};

static bool fetch(struct search *search, uintptr_t pc, struct instruction *instruction)
{
    if (search->piece_size < INSTRUCTION_ROOM ||
        pc - search->piece_start > search->piece_size - INSTRUCTION_ROOM) {
        struct module *module = modules_find(search->view, pc);
        search->piece_start = pc;
        search->piece_size = PIECE_SIZE;
        if (!read_code(module, pc, search->piece, PIECE_SIZE)) {
            search->piece_size = rest_of_page(pc) % PIECE_SIZE;
            if (!read_code(module, pc, search->piece, search->piece_size)) {
                search->piece_size = 0;
            }
        }
    }
    size_t offset = pc - search->piece_start;
    return instruction_decode(search->piece + offset, instruction) &&
           offset + instruction->size <= search->piece_size;
}

static bool is_new_target(struct search *search, uintptr_t target)
{
    uintptr_t *place = &search->targets[target % REMEMBERED_TARGETS];
    bool is_new = *place != target;
    *place = target;
    return is_new;
}

static void store_fp(struct path *path, uintptr_t address)
{
    if (!path->stored_at) { /* later ones are spills of some other value */
        path->stored_at = address;
        path->stored_fp = path->fp;
    }
}

static void load_fp(const struct search *search, struct path *path, uintptr_t address)
{
    if (address == path->stored_at) {
        path->fp = path->stored_fp;
    } else if (!stack_window_read(search->window, address, &path->fp)) {
        path->fp = UNKNOWN;
    }
}

static uintptr_t value_of(const struct path *path, unsigned number)
{
    if (number == RSP) {
        return path->sp;
    }
    return number == RBP ? path->fp : UNKNOWN;
}

static void assign(struct path *path, unsigned number, uintptr_t value)
{
    if (number == RSP || number == RBP) {
        *(number == RSP ? &path->sp : &path->fp) = value;
    }
}

/* add, and, sub and cmp are told apart by `reg`. */
static uintptr_t with_immediate(uintptr_t value, const struct instruction *instruction)
{
    uintptr_t immediate = (uintptr_t)(intptr_t)instruction->immediate;
    const uintptr_t results[] = {value + immediate, UNKNOWN,           UNKNOWN, UNKNOWN,
                                 value & immediate, value - immediate, UNKNOWN, value};
    return results[instruction->reg & 7];
}

/* Code that uses %rbp for anything else loads it again before it returns, so that is let pass. */
static void change_registers(const struct search *search, struct path *path,
                             const struct instruction *instruction)
{
    uintptr_t address =
        value_of(path, instruction->base) + (uintptr_t)(intptr_t)instruction->displacement;
    bool has_fp_in_frame = instruction->reg == RBP && instruction->base == RSP;
    switch (instruction->is_wide ? instruction->opcode : 0) {
    case 0x81:
    case 0x83:
        path->sp = instruction->direct == RSP ? with_immediate(path->sp, instruction) : path->sp;
        break;
    case 0x01: /* add, and, sub */
    case 0x21:
    case 0x29:
        assign(path, instruction->direct, UNKNOWN);
        break;
    case 0x03: /* the same, the other way round */
    case 0x23:
    case 0x2b:
        assign(path, instruction->reg, UNKNOWN);
        break;
    case 0x89: /* mov */
        if (has_fp_in_frame) {
            store_fp(path, address);
        }
        assign(path, instruction->direct, value_of(path, instruction->reg));
        break;
    case 0x8b:
        assign(path, instruction->reg, value_of(path, instruction->direct));
        if (has_fp_in_frame) {
            load_fp(search, path, address);
        }
        break;
    case 0x8d: /* lea */
        assign(path, instruction->reg, address);
        break;
    default:
        break;
    }
}

static void branch(struct search *search, const struct path *path, uintptr_t target)
{
    if (search->untried_count < MOST_UNTRIED_PATHS && is_new_target(search, target)) {
        search->untried[search->untried_count] = *path;
        search->untried[search->untried_count++].pc = target;
    }
}

/* A jump through a register is a switch statement, unless the frame has just been taken down. */
static enum outcome run_indirect(struct path *path, const struct instruction *instruction,
                                 bool has_just_popped)
{
    enum { CALL = 2, JUMP = 4, PUSH = 6 };
    unsigned operation = instruction->reg & 7U;
    if (operation == JUMP) {
        return instruction->base == RIP || has_just_popped ? RETURNS : ENDS;
    }
    path->has_called |= operation == CALL;
    path->sp -= operation == PUSH ? WORD : 0;
    return GOES_ON;
}

static enum outcome run(struct search *search, struct path *path)
{
    struct instruction instruction;
    if (!fetch(search, path->pc, &instruction)) {
        return ENDS;
    }
    path->pc += instruction.size;
    uintptr_t target = path->pc + (uintptr_t)(intptr_t)instruction.immediate;
    bool has_just_popped = path->has_just_popped;
    path->has_just_popped = false;
    unsigned opcode = instruction.opcode;
    if (opcode >> 4 == 7 || opcode >> 4 == (OPCODE_AFTER_0F | 0x80) >> 4) {
        branch(search, path, target);
        return GOES_ON;
    }
    switch (opcode) {
    case 0x50: /* push */
    case 0x68:
    case 0x6a:
    case 0x9c:
        path->sp -= WORD;
        if (instruction.direct == RBP) {
            store_fp(path, path->sp);
        }
        return GOES_ON;
    case 0xc9: /* leave */
        path->sp = path->fp;
        instruction.direct = RBP;
        __attribute__((fallthrough));
    case 0x58: /* pop */
    case 0x8f:
    case 0x9d:
        if (instruction.direct == RBP) {
            load_fp(search, path, path->sp);
        }
        path->sp = instruction.direct == RSP ? UNKNOWN : path->sp + WORD;
        path->has_just_popped = true;
        return GOES_ON;
    case 0xc3:
        return RETURNS;
    case 0xc2: /* a return that also takes arguments off the stack */
        return ENDS;
    case 0xe8:
        path->has_called = true;
        return GOES_ON;
    case 0xe9: /* jmp */
    case 0xeb:
        path->pc = target;
        return is_new_target(search, target) ? GOES_ON : ENDS;
    case 0xff:
        return run_indirect(path, &instruction, has_just_popped);
    default:
        change_registers(search, path, &instruction);
        return GOES_ON;
    }
}

static bool is_true_return(const struct path *path)
{
    return !path->has_called || path->sp % CALL_ALIGNMENT == WORD;
}

static void move_to_caller(struct walk *walk, const struct path *path, uintptr_t caller)
{
    struct registers *registers = &walk->registers;
    registers->pc = caller;
    registers->values[CPU_SP] = path->sp + WORD;
    registers->values[CPU_FP] = path->fp;
    registers->known = 1U << CPU_SP | (path->fp == UNKNOWN ? 0 : 1U << CPU_FP);
    walk->is_at_return_address = true;
}

bool step_by_following_code(struct walk *walk, const struct stack_window *window,
                            struct code_view *view, unsigned most_instructions, return_check *check)
{
    const struct registers *registers = &walk->registers;
    struct search search = {.window = window, .view = view};
    struct path path = {
        .pc = registers->pc,
        .sp = registers->values[CPU_SP],
        .fp = registers->known >> CPU_FP & 1 ? registers->values[CPU_FP] : UNKNOWN,
        .has_called = walk->is_at_return_address,
    };
    for (unsigned count = 0; count < most_instructions; count++) {
        enum outcome outcome = run(&search, &path);
        if (outcome == GOES_ON) {
            continue;
        }
        uintptr_t caller;
        bool returns = outcome == RETURNS && is_true_return(&path);
        if (returns && path.sp >= registers->values[CPU_SP] &&
            stack_window_read(window, path.sp, &caller) && check(view, caller)) {
            move_to_caller(walk, &path, caller);
            return true;
        }
        if (search.untried_count == 0) {
            return false;
        }
        path = search.untried[--search.untried_count];
    }
    return false;
}
