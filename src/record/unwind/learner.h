/* Turns a function's DWARF unwind data into rules, with libunwind. For the collector alone. */
#ifndef PROF_UNWIND_LEARNER_H
#define PROF_UNWIND_LEARNER_H

#include "unwind/code_map.h"

enum {
    /* The encodings in every .eh_frame_hdr that linkers write. */
    FRAME_HEADER_VERSION = 1,
    ENCODING_SIZE_MASK = 0x07,
    ENCODING_4_BYTES = 0x03,
    ENCODING_TABLE = 0x3b,
};

struct frame_header {
    uint8_t version;
    uint8_t pointer_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    uint32_t pointer;
    uint32_t count;
};

/* A module's unwind data, at the addresses that it has (or had) in the process. */
struct unwind_data {
    struct code_range *range;
    uintptr_t frame_header; /* .eh_frame_hdr; 0 if there is none */
    bool (*read)(void *context, uintptr_t address, void *out, size_t size);
    void *context;
};

/* Loads libunwind; see libunwind_load. Returns 0 or a failure(). */
int learner_prepare(void);

/* A new collector calls the first before it opens any file, while the thread that made it waits in
 * the second, and keeps forks away. That returns 0, or a failure() if this libunwind is not fit for
 * use. */
void learner_try_library(void);
int learner_await_trial(void);

/* Adds the rules of the function that holds `address`. Returns false if it has no unwind data. */
bool learn_function(const struct unwind_data *data, uintptr_t address);

/* Adds the rule for the signal trampoline at `start`, which needs no unwind data. */
void learn_signal_trampoline(struct code_range *range, uintptr_t start);

/* The start of the function that holds `address`, or 0 if it has no unwind data. */
uintptr_t find_function_start(const struct unwind_data *data, uintptr_t address);

/* Held across fork, so that a child never inherits one of libunwind's own locks. */
void learner_before_fork(void);
void learner_after_fork(void);

/* After a fork without those. If libunwind was in use, learner_prepare will load another copy. */
void learner_reset_after_unseen_fork(void);

/* Gives up on a fork that seems stuck. It may be waiting for a lock of the host's, whose holder is
 * waiting for us. The calls above then act as if there were no unwind data. */
bool learner_try_lock(void);
void learner_unlock(void);

#endif
