#include "recording/left_out.h"

#include "base/memory.h"
#include "recording/recording.h"

#include <string.h>

enum { SLOT_COUNT = 128, TEXT_SIZE = 248 };

/* A slot goes from free, to being filled, to holding the handle of the note's recording. */
#define SLOT_FREE UINT64_C(0)
#define SLOT_BEING_FILLED UINT64_MAX

/* The first free slot is taken, so only a page or so of the texts is ever touched. */
static _Atomic uint64_t slots[SLOT_COUNT];
LARGE_VARIABLE static char texts[SLOT_COUNT][TEXT_SIZE];

/* The notes that found no slot. The count's release and acquire publish the handle. */
static _Atomic uint64_t unnamed_count;
static _Atomic uint64_t unnamed_handle;

void left_out_post(const prof_recording *recording, const char *text)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        uint64_t expected = SLOT_FREE;
        /* Pairs with the release that frees the slot: its last text has been read. */
        if (atomic_compare_exchange_strong_explicit(&slots[i], &expected, SLOT_BEING_FILLED,
                                                    memory_order_acquire, memory_order_relaxed)) {
            *(char *)mempcpy(texts[i], text, strnlen(text, TEXT_SIZE - 1)) = '\0';
            /* Pairs with the acquire in left_out_write_notes. */
            atomic_store_explicit(&slots[i], (uintptr_t)recording, memory_order_release);
            if (i >= SLOT_COUNT / 8) {
                wakeup_send(&sampler.collector_wakeup);
            }
            return;
        }
    }
    atomic_store_explicit(&unnamed_handle, (uintptr_t)recording, memory_order_relaxed);
    atomic_fetch_add_explicit(&unnamed_count, 1, memory_order_release);
}

static void write_note(uint64_t handle, uint64_t runs, const char *text)
{
    struct log_event note = {
        .type = RECORD_NOTE,
        .time_ns = clock_now(),
        .note = {NOTE_LEFT_OUT, runs, text},
    };
    struct recording *recording = recording_find(handle);
    if (recording && recording->state == RECORDING_RUNNING && !recording->is_suspended &&
        !recording_is_full(recording)) {
        recording_write(recording, &note);
    }
}

void left_out_write_notes(void)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        uint64_t handle = atomic_load_explicit(&slots[i], memory_order_acquire);
        if (handle != SLOT_FREE && handle != SLOT_BEING_FILLED) {
            write_note(handle, 1, texts[i]);
            atomic_store_explicit(&slots[i], SLOT_FREE, memory_order_release);
        }
    }
    uint64_t count = atomic_exchange_explicit(&unnamed_count, 0, memory_order_acquire);
    if (count) {
        write_note(atomic_load_explicit(&unnamed_handle, memory_order_relaxed), count,
                   "programs were left out faster than they could be named");
    }
}
