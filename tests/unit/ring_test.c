#include "base/ring.h"
#include "support/test.h"

#include <pthread.h>
#include <unistd.h>

static uint64_t storage[16];

static struct ring ring_of(size_t capacity)
{
    struct ring ring;
    memset(storage, 0xee, sizeof storage);
    ring_init(&ring, storage, capacity);
    return ring;
}

static size_t size_of_entry(uint32_t number, size_t largest)
{
    return (number * 2654435761U >> 16) % (largest + 1);
}

static bool push(struct ring *ring, uint32_t number, size_t size, size_t reserved)
{
    uint8_t *entry = ring_reserve(ring, reserved);
    if (!entry) {
        return false;
    }
    memset(entry, 0xdd, reserved);
    memset(entry, (uint8_t)number, size);
    ring_commit(ring, size);
    return true;
}

static bool pop(struct ring *ring, uint32_t number, size_t expected_size)
{
    size_t size;
    const uint8_t *entry = ring_peek(ring, &size);
    if (!entry) {
        return false;
    }
    assert_int_equal(size, expected_size);
    for (size_t i = 0; i < size; i++) {
        assert_int_equal(entry[i], (uint8_t)number);
    }
    ring_pop(ring);
    return true;
}

TEST(a_full_ring_refuses_and_recovers)
{
    struct ring ring = ring_of(32);
    assert_false(pop(&ring, 0, 0));
    assert_true(push(&ring, 1, 8, 8));
    assert_true(push(&ring, 2, 8, 8));
    assert_false(push(&ring, 3, 0, 0));
    assert_int_equal(ring_used(&ring), 32);
    assert_true(pop(&ring, 1, 8));
    assert_true(push(&ring, 3, 8, 8));
    assert_true(pop(&ring, 2, 8));
    assert_true(pop(&ring, 3, 8));
    assert_int_equal(ring_used(&ring), 0);
}

TEST(an_entry_larger_than_the_ring_is_refused)
{
    struct ring ring = ring_of(32);
    assert_false(push(&ring, 1, 25, 25));
    assert_true(push(&ring, 1, 24, 24));
}

TEST(a_ring_that_is_drained_keeps_to_its_start)
{
    struct ring ring = ring_of(128);
    for (uint32_t i = 0; i < 100; i++) {
        assert_true(push(&ring, i, 8, 8));
        assert_true(pop(&ring, i, 8));
    }
    assert_int_equal(storage[2], 0xeeeeeeeeeeeeeeee);
}

/* Each digit of the script in base 4 is a pop, or a push of one of three sizes. */
TEST(every_short_sequence_keeps_order_and_content)
{
    enum { STEPS = 9 };
    for (uint32_t script = 0; script < 1U << 2 * STEPS; script++) {
        struct ring ring = ring_of(64);
        size_t sizes[STEPS] = {0};
        uint32_t pushed = 0;
        uint32_t popped = 0;
        for (int step = 0; step < STEPS; step++) {
            size_t action = script >> 2 * step & 3;
            if (action == 0) {
                assert_int_equal(pop(&ring, popped, sizes[popped]), popped < pushed);
                popped += popped < pushed;
                continue;
            }
            sizes[pushed] = 7 * (action - 1);
            bool was_empty = popped == pushed;
            bool is_taken = push(&ring, pushed, sizes[pushed], sizes[pushed] + 8);
            assert_true(is_taken || !was_empty);
            pushed += is_taken;
        }
        assert_int_equal(storage[8], 0xeeeeeeeeeeeeeeee);
    }
}

enum { CONCURRENT_ENTRIES = 20000, LARGEST = 40 };

static void *produce(void *ring)
{
    for (uint32_t i = 0; i < CONCURRENT_ENTRIES; i++) {
        while (!push(ring, i, size_of_entry(i, LARGEST), LARGEST)) {
            usleep(1);
        }
    }
    return NULL;
}

TEST(two_threads_lose_and_tear_nothing)
{
    struct ring ring = ring_of(128);
    pthread_t producer;
    require(pthread_create(&producer, NULL, produce, &ring) == 0);
    for (uint32_t i = 0; i < CONCURRENT_ENTRIES; i++) {
        while (!pop(&ring, i, size_of_entry(i, LARGEST))) {
            usleep(1);
        }
    }
    pthread_join(producer, NULL);
    assert_int_equal(ring_used(&ring), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_ring_refuses_and_recovers),
        cmocka_unit_test(an_entry_larger_than_the_ring_is_refused),
        cmocka_unit_test(a_ring_that_is_drained_keeps_to_its_start),
        cmocka_unit_test(every_short_sequence_keeps_order_and_content),
        cmocka_unit_test(two_threads_lose_and_tear_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
