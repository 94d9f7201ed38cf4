/* The PLT and the vDSO have no unwind data here. A frame pointer would not do: it does not say
 * where its frame ends, nor whether the link register is still the way back. So the code is
 * followed from the pc to a return, keeping track of what becomes of sp, the frame pointer and the
 * link register. Any path will do, since all must undo the same frame. */
#include "stacks/bare_step.h"

#include "base/hash.h"
#include "process/modules.h"
#include "stacks/code_reading.h"
#include "unwind/aarch64/instruction.h"

enum {
    MOST_PATHS = 6,
    LONGEST_PATH = 256,
    MOST_STORES = 4,
    LARGEST_FRAME = 1 << 23,
    CODE_BLOCK_SIZE = 64,
    WORD = sizeof(uintptr_t),
    FIRST_STUB_REGISTER = 16,
    LAST_STUB_REGISTER = 17,
};

/* The PLT's first entry starts with stp x16, x30, [sp, #-16]!, four instructions before its jump.
 */
#define RESOLVER_PUSH 0xa9bf7bf0U
enum { RESOLVER_PUSH_DISTANCE = 16, RESOLVER_PUSH_SIZE = 16 };

struct code_reader {
    struct module *module;
    uintptr_t block; /* 0 if there is none */
    uint8_t bytes[CODE_BLOCK_SIZE];
};

struct store {
    struct source address;
    struct source value;
};

/* Values are in terms of the registers and the stack as they are at the start of the path. */
struct path {
    uintptr_t pc;
    struct source values[CPU_REGISTER_COUNT];
    struct store stores[MOST_STORES];
    unsigned store_count;
};

static const struct source unknown = {.base = BASE_UNKNOWN};

/* Gives 0, which is no instruction, where there is no code. */
static instruction fetch(struct code_reader *reader, uintptr_t address)
{
    uintptr_t block = address - address % CODE_BLOCK_SIZE;
    if (reader->block != block) {
        reader->block =
            read_code(reader->module, block, reader->bytes, CODE_BLOCK_SIZE) ? block : 0;
    }
    if (reader->block) {
        return instruction_at(reader->bytes + (address - block));
    }
    instruction word;
    return read_code(reader->module, address, &word, sizeof word) ? word : 0;
}

static struct source plus(struct source value, int amount)
{
    int offset = value.offset + amount;
    if (value.is_load || value.base == BASE_UNKNOWN || offset < -LARGEST_FRAME ||
        offset > LARGEST_FRAME) {
        return unknown;
    }
    return source_make(value.base, offset, false);
}

static struct source load(const struct path *path, struct source address)
{
    if (address.base == BASE_UNKNOWN || path->store_count > MOST_STORES) {
        return unknown;
    }
    for (unsigned i = path->store_count; i > 0; i--) {
        const struct store *store = &path->stores[i - 1];
        if (store->address.base == address.base && store->address.offset == address.offset) {
            return store->value;
        }
    }
    /* A store by another register may have been to the same place. */
    for (unsigned i = 0; i < path->store_count; i++) {
        if (path->stores[i].address.base != address.base) {
            return unknown;
        }
    }
    return source_make(address.base, address.offset, true);
}

static void transfer(struct path *path, unsigned number, struct source address, bool is_load)
{
    if (number != CPU_FP && number != CPU_LINK) {
        return;
    }
    if (is_load) {
        path->values[number] = load(path, address);
    } else if (path->store_count++ < MOST_STORES) {
        path->stores[path->store_count - 1] = (struct store){address, path->values[number]};
    }
}

/* The two bits of a load or store that say what becomes of its base register. */
enum indexing { INDEXED_AFTER = 1, INDEXED_BEFORE = 3 };

static struct source address_of(struct path *path, instruction word, int offset, unsigned indexing)
{
    struct source *base = &path->values[base_register(word)];
    struct source address = plus(*base, indexing == INDEXED_AFTER ? 0 : offset);
    if (indexing == INDEXED_AFTER || indexing == INDEXED_BEFORE) {
        *base = plus(*base, offset);
    }
    return address;
}

static bool is_for_vectors(instruction word)
{
    return bits_of(word, 26, 1);
}

/* ldp, stp */
static void transfer_pair(struct path *path, instruction word)
{
    unsigned width = bits_of(word, 30, 2);
    int size = 4 << (is_for_vectors(word) ? width : width / 2);
    struct source address =
        address_of(path, word, signed_bits_of(word, 15, 7) * size, bits_of(word, 23, 2));
    if (!is_for_vectors(word)) {
        address = size == WORD ? address : unknown;
        transfer(path, target_register(word), address, bits_of(word, 22, 1));
        transfer(path, bits_of(word, 10, 5), plus(address, WORD), bits_of(word, 22, 1));
    }
}

/* ldr, str and their kin, with a constant offset */
static void transfer_one(struct path *path, instruction word)
{
    int size = 1 << bits_of(word, 30, 2);
    bool is_scaled = bits_of(word, 24, 1);
    int offset = is_scaled ? (int)bits_of(word, 10, 12) * size : signed_bits_of(word, 12, 9);
    struct source address = address_of(path, word, offset, is_scaled ? 0 : bits_of(word, 10, 2));
    if (!is_for_vectors(word)) {
        transfer(path, target_register(word), size == WORD ? address : unknown,
                 bits_of(word, 22, 2) != 0);
    }
}

static void carry_out(struct path *path, instruction word)
{
    unsigned target = target_register(word);
    if (is_direct_call(word) || is_indirect_call(word)) {
        path->values[CPU_LINK] = unknown;
    } else if ((word & 0x3a000000) == 0x28000000) {
        transfer_pair(path, word);
    } else if ((word & 0x3b200000) == 0x38000000 || (word & 0x3b000000) == 0x39000000) {
        transfer_one(path, word);
    } else if (adds_constant(word) && target >= CPU_FP) {
        path->values[target] = plus(path->values[base_register(word)], added_constant(word));
    } else if (target != CPU_SP || may_write_sp(word)) {
        path->values[target] = unknown;
    }
}

/* A PLT entry jumps by x16 or x17, just after adding a constant to x16. Any other jump to a
 * register may be a switch, in the middle of a frame. */
static bool leaves_stub(struct code_reader *reader, struct path *path, instruction jump)
{
    unsigned number = base_register(jump);
    instruction before = fetch(reader, path->pc - sizeof jump);
    if ((before & 0xffffff9f) == 0xd503219f) { /* autia1716, autib1716 */
        before = fetch(reader, path->pc - 2 * sizeof jump);
    }
    if (fetch(reader, path->pc - RESOLVER_PUSH_DISTANCE) == RESOLVER_PUSH) {
        path->values[CPU_SP] = plus(path->values[CPU_SP], RESOLVER_PUSH_SIZE);
    }
    return (number == FIRST_STUB_REGISTER || number == LAST_STUB_REGISTER) &&
           adds_constant(before) && target_register(before) == FIRST_STUB_REGISTER;
}

static bool is_dead_end(instruction word)
{
    bool is_trap = (word & 0xff000000) == 0xd4000000 && word != SYSTEM_CALL;
    return is_trap || word >> 16 == 0;
}

/* Each bit of `choices` decides a conditional jump. Returns whether the path leaves the function.
 */
static bool follow(struct code_reader *reader, struct path *path, uint64_t choices)
{
    for (int i = 0; i < LONGEST_PATH; i++) {
        instruction word = fetch(reader, path->pc);
        if (is_return(word) || is_dead_end(word)) {
            return is_return(word);
        }
        if (is_branch_to_register(word) && !is_indirect_call(word)) {
            return leaves_stub(reader, path, word);
        }
        bool jumps = is_direct_jump(word);
        if (is_conditional_jump(word)) {
            jumps = choices & 1;
            choices = choices >> 1 | choices << 63;
        } else if (!jumps) {
            carry_out(path, word);
        }
        path->pc = jumps ? destination_of(word, path->pc) : path->pc + sizeof word;
    }
    return false;
}

static struct path path_from(uintptr_t pc)
{
    struct path path = {.pc = pc};
    for (unsigned number = 0; number < CPU_REGISTER_COUNT; number++) {
        path.values[number] = number >= CPU_FP ? source_make(number, 0, false) : unknown;
    }
    return path;
}

bool step_out_of_bare_code(struct walk *walk, const struct stack_window *window,
                           struct code_view *view)
{
    if (walk->registers.pc % sizeof(instruction) != 0) {
        return false;
    }
    struct code_reader reader = {.module = modules_find(view, walk_code_address(walk))};
    for (uint64_t i = 0; i < MOST_PATHS; i++) {
        struct path path = path_from(walk->registers.pc);
        if (!follow(&reader, &path, i ? hash_number(i) : 0)) {
            continue;
        }
        struct rule rule = rule_make(path.values[CPU_SP], path.values[CPU_LINK]);
        rule.saved[0] = path.values[CPU_FP];
        struct walk caller = *walk;
        uintptr_t target;
        if (walk_step(&caller, &rule, window) &&
            is_return_address(view, caller.registers.pc, &target)) {
            *walk = caller;
            return true;
        }
    }
    return false;
}

bool step_by_following_code(struct walk *walk, const struct stack_window *window,
                            struct code_view *view, unsigned most_instructions, return_check *check)
{
    (void)most_instructions;
    (void)check;
    return step_out_of_bare_code(walk, window, view);
}
