#include "sampler/goroutine.h"

#include "base/safe_read.h"

/* How the runtime's `g` has begun since Go 1.18. */
struct goroutine {
    uintptr_t stack_low;
    uintptr_t stack_high;
    uintptr_t others[4];
    uintptr_t thread;
    uintptr_t saved_sp;
};

/* Relaxed: it stands alone. */
static _Atomic uint64_t known_layout;

void goroutine_set_layout(struct goroutine_layout layout)
{
    uint64_t packed;
    __builtin_memcpy(&packed, &layout, sizeof packed);
    if (!goroutine_has_layout()) {
        atomic_store_explicit(&known_layout, packed, memory_order_relaxed);
    }
}

bool goroutine_has_layout(void)
{
    return atomic_load_explicit(&known_layout, memory_order_relaxed) != 0;
}

static bool read_pointed_to(uintptr_t base, int32_t offset, struct goroutine *goroutine)
{
    uintptr_t address;
    return base && safe_read(&address, base + (uintptr_t)(intptr_t)offset, sizeof address) &&
           address && safe_read(goroutine, address, sizeof *goroutine);
}

static bool is_on_stack(const struct goroutine *goroutine, uintptr_t address)
{
    return goroutine->stack_low <= address && address < goroutine->stack_high;
}

struct left_stack goroutine_copy_stack(uintptr_t thread_pointer, uintptr_t sp, uint8_t *room,
                                       size_t room_size)
{
    uint64_t packed = atomic_load_explicit(&known_layout, memory_order_relaxed);
    struct goroutine_layout layout;
    __builtin_memcpy(&layout, &packed, sizeof layout);
    struct goroutine running;
    struct goroutine current;
    if (!packed || !read_pointed_to(thread_pointer, layout.from_thread_pointer, &running) ||
        !read_pointed_to(running.thread, layout.current_in_thread, &current) ||
        current.thread != running.thread || is_on_stack(&current, sp)) {
        return (struct left_stack){0};
    }
    /* A call to the vDSO does not save the stack pointer, so all is copied if it fits. */
    uintptr_t low = current.stack_low;
    if (current.stack_high - low > room_size) {
        low = is_on_stack(&current, current.saved_sp) ? current.saved_sp
                                                      : current.stack_high - room_size;
    }
    size_t size = current.stack_high - low < room_size ? current.stack_high - low : room_size;
    size = safe_read_some(room, low, size);
    return (struct left_stack){.window = {low, low + size, room}, .sp = current.saved_sp};
}
