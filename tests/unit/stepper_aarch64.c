/* There is no trap flag, so breakpoints are put wherever the next instruction can lead. */
#include "unit/stepper.h"

#include "support/test.h"
#include "unwind/aarch64/instruction.h"
#include "unwind/cpu.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BREAKPOINT 0xd4200000U /* brk #0 */

enum { HAS_RESTORER = 0x04000000 };

static void (*visitor)(const ucontext_t *context);

static struct {
    instruction *place;
    instruction original;
} breakpoints[2];
static int breakpoint_count;

static void patch(instruction *place, instruction word)
{
    *place = word;
    __builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void set_breakpoint(uintptr_t address)
{
    instruction *place = (instruction *)address;
    breakpoints[breakpoint_count].place = place;
    breakpoints[breakpoint_count++].original = *place;
    patch(place, BREAKPOINT);
}

static void clear_breakpoints(void)
{
    while (breakpoint_count > 0) {
        breakpoint_count--;
        patch(breakpoints[breakpoint_count].place, breakpoints[breakpoint_count].original);
    }
}

static bool is_exclusive(instruction word, bool is_load)
{
    return (word & 0x3fa00000) == 0x08000000 && bits_of(word, 22, 1) == is_load;
}

/* A trap between an exclusive load and its store would make the store fail for ever. */
static void step_over_exclusive(const instruction *code)
{
    for (; !is_exclusive(*code, false); code++) {
        if (is_conditional_jump(*code) && breakpoint_count == 0) {
            set_breakpoint(destination_of(*code, (uintptr_t)code));
        }
    }
    set_breakpoint((uintptr_t)(code + 1));
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    clear_breakpoints();
    visitor(context);

    const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
    const instruction *code = (const instruction *)saved->pc;
    instruction word = *code;
    if (is_exclusive(word, true)) {
        step_over_exclusive(code);
    } else if (is_branch_to_register(word)) {
        unsigned target = is_return(word) ? CPU_LINK : base_register(word);
        set_breakpoint(cpu_strip_signature(saved->regs[target]));
    } else if (is_direct_jump(word) || is_direct_call(word)) {
        set_breakpoint(destination_of(word, saved->pc));
    } else {
        set_breakpoint((uintptr_t)(code + 1));
        if (is_conditional_jump(word)) {
            set_breakpoint(destination_of(word, saved->pc));
        }
    }
}

static void toggle(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    if (breakpoint_count > 0) {
        clear_breakpoints();
    } else {
        set_breakpoint(cpu_context_pc(context));
    }
}

/* The kernel maps its whole file, and does not let that mapping be split. */
static size_t vdso_size(uintptr_t start)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    return header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
}

static int make_code_writable(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    (void)argument;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        uintptr_t in_page = start % (uintptr_t)getpagesize();
        size_t length = start == getauxval(AT_SYSINFO_EHDR) ? vdso_size(start) : segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            require(mprotect((void *)(start - in_page), in_page + length,
                             PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
        }
    }
    return 0;
}

void stepper_prepare(void (*visit)(const ucontext_t *context))
{
    visitor = visit;
    dl_iterate_phdr(make_code_writable, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = toggle, .sa_flags = SA_SIGINFO}, NULL);
}

/* Like the one in the kernel's vDSO, which has no unwind data either. qemu's is in no module. */
void own_trampoline(void);
__asm__(".pushsection .text\n"
        " nop\n"
        ".globl own_trampoline\n"
        "own_trampoline:\n"
        " mov x8, #139\n"
        " svc #0\n"
        ".popsection");

void handle_with_trampoline_in_module(int number, void (*handler)(int))
{
    struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {handler, HAS_RESTORER, own_trampoline, 0};
    require(syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask) == 0);
}
