/* Built against one interpreter's headers. Prints its layout, and fails if libprof's differs. */
#define Py_BUILD_CORE
#include <Python.h>

#include <internal/pycore_frame.h>
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_pystate.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#include "sampler/python_layout.h"

static int differences;

static void check(const char *name, size_t ours, size_t theirs, size_t limit)
{
    if (theirs) {
        printf(".%s = %zu, ", name, theirs);
    }
    if (ours != theirs || theirs > limit) {
        fprintf(stderr, "%s is %zu, and libprof has %zu\n", name, theirs, ours);
        differences++;
    }
}

#define VALUE(member, value) check(#member, ours->member, value, SIZE_MAX)
#define OFFSET(member, type, field) VALUE(member, offsetof(type, field))
#define WITHIN(member, type, field, size)                                                          \
    check(#member, ours->member, offsetof(type, field),                                            \
          (size) - sizeof(__typeof__(((type *)0)->field)))
#define STATE(member, field) WITHIN(member, PyThreadState, field, PYTHON_STATE_SIZE)
#define FRAME(member, field) WITHIN(member, _PyInterpreterFrame, field, PYTHON_FRAME_SIZE)
#define CODE(member, field) WITHIN(member, PyCodeObject, field, PYTHON_CODE_SIZE)

#ifdef Py_GIL_DISABLED
enum { IS_FREE_THREADED = 1 };
#else
enum { IS_FREE_THREADED = 0 };
#endif

static size_t kind_bit(void)
{
    PyASCIIObject text = {.state = {.kind = 7, .compact = 1, .ascii = 1}};
    uint32_t bits;
    memcpy(&bits, &text.state, sizeof bits);
    int first = __builtin_ctz(bits);
    return bits >> first == 0x1f ? (size_t)first : SIZE_MAX;
}

static void check_objects(const struct python_layout *ours)
{
    OFFSET(object_type, PyObject, ob_type);
    OFFSET(object_size, PyVarObject, ob_size);
    OFFSET(type_basic_size, PyTypeObject, tp_basicsize);
    _Static_assert(offsetof(PyTypeObject, tp_name) + 8 == offsetof(PyTypeObject, tp_basicsize), "");
    OFFSET(type_dealloc, PyTypeObject, tp_dealloc);
    OFFSET(bytes_data, PyBytesObject, ob_sval);
    _Static_assert(offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size), "");
    OFFSET(text_state, PyASCIIObject, state);
    VALUE(text_ascii_data, sizeof(PyASCIIObject));
    VALUE(text_compact_data, sizeof(PyCompactUnicodeObject));
    VALUE(text_kind_bit, kind_bit());
}

static void check_state(const struct python_layout *ours)
{
    _Static_assert(offsetof(PyThreadState, prev) == PYTHON_STATE_PREVIOUS, "");
    _Static_assert(offsetof(PyThreadState, interp) == PYTHON_STATE_INTERPRETER, "");
    _Static_assert(offsetof(_PyStackChunk, size) == PYTHON_CHUNK_SIZE, "");
    STATE(state_next, next);
    STATE(state_thread, thread_id);
    STATE(state_stack_chunk, datastack_chunk);
    STATE(state_stack_top, datastack_top);
    STATE(state_stack_limit, datastack_limit);
#if PY_MINOR_VERSION <= 12
    STATE(state_current, cframe);
    OFFSET(c_frame_current, _PyCFrame, current_frame);
    OFFSET(c_frame_previous, _PyCFrame, previous);
    VALUE(state_attachment, 0);
#else
    STATE(state_current, current_frame);
    VALUE(c_frame_previous, 0);
    STATE(state_attachment, state);
    _Static_assert(_Py_THREAD_ATTACHED == PYTHON_ATTACHED, "");
#endif
}

static void check_frame(const struct python_layout *ours)
{
#if PY_MINOR_VERSION <= 12
    FRAME(frame_code, f_code);
    FRAME(frame_instruction, prev_instr);
#else
    FRAME(frame_code, f_executable);
    FRAME(frame_instruction, instr_ptr);
#endif
    FRAME(frame_previous, previous);
    FRAME(frame_owner, owner);
    _Static_assert(FRAME_OWNED_BY_FRAME_OBJECT + 1 == PYTHON_FIRST_ENTRY_OWNER, "");
#if PY_MINOR_VERSION == 11
    FRAME(frame_is_entry, is_entry);
#else
    VALUE(frame_is_entry, 0);
#endif
}

static void check_code(const struct python_layout *ours)
{
    CODE(code_file, co_filename);
    CODE(code_name, co_qualname);
    CODE(code_first_line, co_firstlineno);
    CODE(code_line_table, co_linetable);
    CODE(code_bytecode, co_code_adaptive);
#if PY_MINOR_VERSION >= 14 && defined Py_GIL_DISABLED
    CODE(code_copies, co_tlbc);
    FRAME(frame_copy_index, tlbc_index);
    _Static_assert(offsetof(_PyCodeArray, entries) == PYTHON_COPIES_ENTRIES, "");
#else
    VALUE(code_copies, 0);
    VALUE(frame_copy_index, 0);
#endif
}

int main(void)
{
    static const struct python_layout none;
    const struct python_layout *ours = &none;
    for (size_t i = 0; i < python_layout_count; i++) {
        if (python_layouts[i].version == PY_VERSION_HEX >> 16 &&
            python_layouts[i].is_free_threaded == IS_FREE_THREADED) {
            ours = &python_layouts[i];
        }
    }
    printf("{.version = %#x, %s", PY_VERSION_HEX >> 16,
           IS_FREE_THREADED ? ".is_free_threaded = true, " : "");
    check_objects(ours);
    check_state(ours);
    check_frame(ours);
    check_code(ours);
    printf("},\n");
    return differences != 0;
}
