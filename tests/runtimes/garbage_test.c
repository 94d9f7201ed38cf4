/* A runtime's memory may hold anything by the time that it is read. Here it is a tangle of
 * pointers into itself, small numbers, text and noise, with no access beyond its ends. */
#include "base/clock.h"
#include "base/hash.h"
#include "runtimes/hotspot_memory.h"
#include "sampler/goroutine.h"
#include "stacks/bare_step.h"
#include "support/test.h"

#include <sys/mman.h>

enum { SIZE = 64 * 1024, WORDS = SIZE / sizeof(uintptr_t), ROUNDS = 200, TRIES = 500 };

static uintptr_t *tangle;

static uint64_t below(uint64_t limit)
{
    static uint64_t count;
    return hash_number(++count) % limit;
}

static uintptr_t somewhere(void)
{
    return (uintptr_t)(tangle + below(WORDS));
}

static void shuffle(void)
{
    for (size_t i = 0; i < WORDS; i++) {
        const uintptr_t kinds[] = {somewhere(), somewhere(), somewhere(),       somewhere(),
                                   below(5),    -below(64),  below(UINT64_MAX), 0x6867666564000261};
        tangle[i] = kinds[below(COUNT_OF(kinds))];
    }
}

static int map_tangle(void **state)
{
    (void)state;
    uint8_t *start = mmap(NULL, 3 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    tangle = (void *)(start + SIZE);
    return start == MAP_FAILED ? -1 : mprotect(tangle, SIZE, PROT_READ | PROT_WRITE);
}

static void make_up_layout(struct hotspot_layout *layout)
{
    for (int i = 0; i < HOTSPOT_ITEM_COUNT; i++) {
        bool is_lacking = i >= FIRST_OPTIONAL_ITEM && below(2);
        layout->of[i] = is_lacking ? HOTSPOT_LACKS : below(16) * sizeof(uintptr_t);
    }
    layout->of[CODE_HEAPS] = somewhere();
    layout->of[CALL_STUB_RETURN] = somewhere();
    /* So that some names are found: the top of a pointer is 0, and the text has a length. */
    layout->of[METHOD_NAME_INDEX] = 6;
    layout->of[SYMBOL_LENGTH] = 1;
    layout->of[SYMBOL_TEXT] = 3;
}

TEST(whatever_a_jvm_holds_is_read_within_bounds)
{
    static struct hotspot_memory memory;
    int names = 0;
    int blobs = 0;
    for (int round = 0; round < ROUNDS; round++) {
        shuffle();
        make_up_layout(&memory.layout);
        hotspot_read_after(&memory, clock_now());
        hotspot_find_code_cache(&memory);
        assert_true(memory.heap_count <= MOST_CODE_HEAPS);
        memory.heap_count += memory.heap_count == 0;
        memory.heaps[0] = (struct code_heap){(uintptr_t)tangle, (uintptr_t)tangle + SIZE,
                                             somewhere(), (uint32_t)below(8)};
        for (int i = 0; i < TRIES; i++) {
            blobs += hotspot_find_blob(&memory, somewhere()) != 0;
            struct hotspot_blob blob;
            require(hotspot_read_blob(&memory, somewhere(), &blob));
            char blob_name[BLOB_NAME_SIZE];
            hotspot_read_blob_name(&memory, &blob, blob_name);
            assert_true(strnlen(blob_name, sizeof blob_name) < sizeof blob_name);
            uintptr_t methods[MOST_METHODS_AT_SITE];
            uint32_t count = hotspot_read_inlined(&memory, &blob, blob.code + below(5), methods);
            assert_true(count == 0 || methods[count - 1] == blob.method);
            char name[JAVA_NAME_SIZE];
            if (hotspot_read_method_name(&memory, somewhere(), name)) {
                assert_true(strnlen(name, sizeof name) < sizeof name);
                names++;
            }
        }
    }
    print_message("%d names, %d blobs\n", names, blobs);
    assert_true(names > 0 && blobs > 0);
}

TEST(a_goroutine_with_any_bounds_is_copied_within_its_room)
{
    enum { THREAD_WORD = 6, ROOM = 1000 };
    goroutine_set_layout((struct goroutine_layout){-8, 8});
    int copies = 0;
    uint8_t room[ROOM];
    for (int round = 0; round < ROUNDS; round++) {
        shuffle();
        for (size_t i = 0; i < TRIES; i++) {
            uintptr_t *goroutine = tangle + 8 * (i + 1);
            goroutine[THREAD_WORD] = (uintptr_t)tangle;
            tangle[1] = (uintptr_t)goroutine;
            struct stack_window window =
                goroutine_copy_stack((uintptr_t)(tangle + 2), 1, room, ROOM).window;
            assert_true(window.high - window.low <= ROOM);
            copies += window.high > window.low;
        }
    }
    assert_true(copies > 0);
}

#ifdef __x86_64__
static bool accept_any(struct code_view *view, uintptr_t address)
{
    (void)view;
    (void)address;
    return true;
}

TEST(following_noise_never_leads_down_the_stack)
{
    static struct code_view view;
    struct stack_window window = {(uintptr_t)tangle, (uintptr_t)tangle + SIZE, (uint8_t *)tangle};
    int steps = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < WORDS; i++) {
            tangle[i] = below(UINT64_MAX);
        }
        for (int i = 0; i < TRIES; i++) {
            uintptr_t sp = somewhere();
            struct walk walk = {.registers = {.known = 1U << CPU_SP | 1U << CPU_FP}};
            walk.registers.pc = i ? window.low + below(SIZE) : -below(64);
            walk.registers.values[CPU_SP] = sp;
            walk.registers.values[CPU_FP] = somewhere();
            if (step_by_following_code(&walk, &window, &view, 2000, accept_any)) {
                assert_in_range(walk.registers.values[CPU_SP], sp + sizeof sp, window.high);
                steps++;
            }
        }
    }
    assert_true(steps > 0);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_a_jvm_holds_is_read_within_bounds),
        cmocka_unit_test(a_goroutine_with_any_bounds_is_copied_within_its_room),
#ifdef __x86_64__
        cmocka_unit_test(following_noise_never_leads_down_the_stack),
#endif
    };
    return cmocka_run_group_tests(tests, map_tangle, NULL);
}
