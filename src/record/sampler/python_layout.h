/* Where CPython keeps what a stack walk needs, for each version that we know, on 64-bit machines.
 * tests/runtimes/python/layout.c holds a layout against the version's own headers, and prints the
 * layout of a new one. */
#ifndef PROF_SAMPLER_PYTHON_LAYOUT_H
#define PROF_SAMPLER_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Offsets in bytes. The members marked "or 0" are missing from some versions. */
struct python_layout {
    uint16_t version; /* 0x30b is 3.11 */
    bool is_free_threaded;

    uint16_t object_type, object_size;
    uint16_t type_basic_size, type_dealloc;
    uint16_t bytes_data;
    uint16_t text_state, text_ascii_data, text_compact_data;
    uint16_t text_kind_bit; /* 3 bits of width, then one each for "compact" and "ASCII" */

    uint16_t state_next, state_thread, state_stack_chunk, state_stack_top, state_stack_limit;
    uint16_t state_attachment; /* or 0 */
    uint16_t state_current;    /* a _PyCFrame if the version has those, or else a frame */
    uint16_t c_frame_current, c_frame_previous; /* the second: or 0 */

    uint16_t frame_code, frame_previous, frame_instruction, frame_owner;
    uint16_t frame_is_entry;   /* or 0 */
    uint16_t frame_copy_index; /* or 0: which thread's copy of the bytecode it runs */

    uint16_t code_file, code_name, code_first_line, code_line_table, code_bytecode;
    uint16_t code_copies; /* or 0 */
};

enum {
    /* Every layout's members lie within this much of their structs. */
    PYTHON_STATE_SIZE = 320,
    PYTHON_FRAME_SIZE = 88,
    PYTHON_CODE_SIZE = 256,

    PYTHON_STATE_PREVIOUS = 0, /* offsets that all versions share */
    PYTHON_STATE_INTERPRETER = 16,
    PYTHON_CHUNK_SIZE = 8,

    PYTHON_ATTACHED = 1,
    PYTHON_FIRST_ENTRY_OWNER = 3, /* from here up, a frame's owner makes it an entry frame */
    PYTHON_COPIES_ENTRIES = 8,    /* the offset of the pointers in an array of bytecode copies */
};

extern const struct python_layout python_layouts[];
extern const size_t python_layout_count;

#endif
