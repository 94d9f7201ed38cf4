#include "sampler/python_runtime.h"

#include "base/safe_read.h"
#include "sampler/python_code.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): CPython's names */
FROM_PYTHON const unsigned long Py_Version; /* from 3.11 on */
FROM_PYTHON char _PyRuntime[];
FROM_PYTHON void *PyInterpreterState_Main(void);
FROM_PYTHON void *PyInterpreterState_Head(void);
FROM_PYTHON void *PyInterpreterState_Next(void *interpreter);
FROM_PYTHON void *PyInterpreterState_ThreadHead(void *interpreter);
FROM_PYTHON void *PyGILState_GetThisThreadState(void);
FROM_PYTHON void *_PyThreadState_UncheckedGet(void); /* up to 3.12 */
FROM_PYTHON void *PyThreadState_GetUnchecked(void);
FROM_PYTHON int _Py_IsFinalizing(void); /* up to 3.12 */
FROM_PYTHON int Py_IsFinalizing(void);
/* NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier) */

enum { RELEASE_LEVEL_MASK = 0xf0, RELEASE_CANDIDATE = 0xc0 }; /* layouts change until then */

enum { MADE_UP_WORDS = 2048 };

typedef void deallocator(void *object);

static _Atomic(deallocator *) *dealloc_member;
static deallocator *pythons_dealloc;
static char refusal_text[LOG_MAX_NOTE];
static _Atomic(const char *) refusal;

static void dealloc_code(void *code)
{
    python_code_forget((uintptr_t)code);
    pythons_dealloc(code);
}

/* An interpreter's members move between the patch releases of a version. So each getter, which is
 * one load, is shown a made-up interpreter whose words hold their own offsets. */
static void find_interpreter_members(uintptr_t *unused_room)
{
    for (size_t i = 0; i < MADE_UP_WORDS; i++) {
        unused_room[i] = i * sizeof *unused_room;
    }
    python.next_interpreter = (size_t)PyInterpreterState_Next(unused_room);
    python.newest_state = (size_t)PyInterpreterState_ThreadHead(unused_room);
}

/* In 3.11 the first call gives the state of whichever thread has the GIL. */
static void *own_state_if_running(void)
{
    void *state = _PyThreadState_UncheckedGet();
    return state == PyGILState_GetThisThreadState() ? state : NULL;
}

/* From 3.12 on it is thread-local. A library reaches that through the loader, which may allocate.
 */
static void find_running_state(const struct python_layout *layout)
{
    Dl_info info;
    void *module = NULL;
    /* Unlike Python's variables and functions, a type's name is never the program's instead. */
    uintptr_t name = python_word(PyCode_Type, layout->type_basic_size - sizeof(char *));
    dladdr1((void *)name, &info, &module, RTLD_DL_LINKMAP);
    python.is_finalizing = Py_IsFinalizing ? Py_IsFinalizing : _Py_IsFinalizing;
    if (!python.is_finalizing) {
        return;
    }
    if (layout->frame_is_entry) {
        bool has_both = _PyThreadState_UncheckedGet && PyGILState_GetThisThreadState;
        python.running_state = has_both ? own_state_if_running : NULL;
    } else if (module && !((const struct link_map *)module)->l_name[0]) {
        python.running_state =
            PyThreadState_GetUnchecked ? PyThreadState_GetUnchecked : _PyThreadState_UncheckedGet;
    }
}

/* The size of a code object tells apart the builds of one version, and rules out odd ones. */
static const struct python_layout *find_layout(void)
{
    if (!&Py_Version || !PyInterpreterState_Main || !PyInterpreterState_Head ||
        !PyInterpreterState_Next || !PyInterpreterState_ThreadHead ||
        (Py_Version & RELEASE_LEVEL_MASK) < RELEASE_CANDIDATE) {
        return NULL;
    }
    for (size_t i = 0; i < python_layout_count; i++) {
        const struct python_layout *layout = &python_layouts[i];
        if (layout->version == Py_Version >> 16 &&
            python_word(PyCode_Type, layout->type_basic_size) == layout->code_bytecode) {
            return layout;
        }
    }
    return NULL;
}

static void refuse(const char *text)
{
    atomic_store_explicit(&refusal, text, memory_order_release); /* python_runtime_shortcoming */
}

static void refuse_version(void)
{
    char version[32] = "older than 3.11";
    if (&Py_Version) {
        snprintf(version, sizeof version, "an unknown build of %lu.%lu", Py_Version >> 24 & 0xff,
                 Py_Version >> 16 & 0xff);
    }
    snprintf(refusal_text, sizeof refusal_text,
             "this Python is %s, so its stacks have native frames only; use a release of CPython "
             "3.11 to 3.15, or if free-threaded, 3.13 or 3.14",
             version);
    refuse(refusal_text);
}

static void attach(void)
{
    const struct python_layout *layout = find_layout();
    if (!layout) {
        refuse_version();
        return;
    }
    /* Not from memory_alloc: a forked child goes on using it. */
    void *store = mmap(NULL, sizeof *python.store, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (store == MAP_FAILED) {
        refuse("there was no memory for Python's names, so its stacks have native frames only");
        return;
    }
    madvise(store, sizeof *python.store, MADV_NOHUGEPAGE);
    python.store = store;
    find_interpreter_members((uintptr_t *)(void *)python.store->copies);
    python_store_prepare(store);
    python.newest_interpreter = PyInterpreterState_Head;
    python.main_interpreter = PyInterpreterState_Main;
    find_running_state(layout);

    Dl_info info;
    void *symbol = NULL;
    if (_PyRuntime && dladdr1(_PyRuntime, &info, &symbol, RTLD_DL_SYMENT) && symbol) {
        python.runtime = (uintptr_t)_PyRuntime;
        python.runtime_size = ((const ElfW(Sym) *)symbol)->st_size;
    }

    dealloc_member = (void *)(PyCode_Type + layout->type_dealloc);
    pythons_dealloc = atomic_load(dealloc_member);
    atomic_store(dealloc_member, dealloc_code);
    atomic_store_explicit(&python.layout, layout, memory_order_release); /* python_known_layout */
}

void python_runtime_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (python_is_linked()) {
        pthread_once(&once, attach);
    }
}

/* The library may be part of a plug-in that is being unloaded. */
__attribute__((destructor(101))) static void detach(void)
{
    deallocator *ours = dealloc_code;
    if (atomic_exchange(&python.layout, NULL)) {
        atomic_compare_exchange_strong(dealloc_member, &ours, pythons_dealloc);
    }
}

/* One from dlopen may be unloaded while a handler reads it. Pinning it would change the host. */
void python_runtime_watch_for(const struct log_function *function)
{
    if (python_is_linked() || refusal_text[0] || !function->name || !function->module ||
        strcmp(function->name, "_PyEval_EvalFrameDefault") != 0) {
        return;
    }
    const char *path = function->module->path;
    snprintf(refusal_text, sizeof refusal_text,
             strstr(path, ".so")
                 ? "Python was loaded with dlopen, so its stacks have native frames "
                   "only; start the program with LD_PRELOAD=%s"
                 : "Python's symbols are hidden, so its stacks have native frames "
                   "only; link %s with -rdynamic",
             path);
    refuse(refusal_text);
}

bool python_runtime_has_own_heap(void)
{
    const struct python_layout *layout = python_known_layout();
    return layout && layout->is_free_threaded;
}

const char *python_runtime_shortcoming(void)
{
    if (!python_known_layout()) {
        return atomic_load_explicit(&refusal, memory_order_acquire); /* pairs with refuse */
    }
    if (is_vm_read_refused()) {
        return "process_vm_readv is refused, so Python's stacks have native frames only; allow it "
               "in the seccomp filter";
    }
    return python_code_has_overflowed()
               ? "the 32 MiB for Python's names are full, so code that is first seen from now on "
                 "shows as [unknown]"
               : NULL;
}

/* The main interpreter's lock is the only thing in _PyRuntime that a thread sleeps on: Python's
 * other locks sleep on the heap or the stack. */
bool python_runtime_is_gil(uintptr_t futex)
{
    return python_known_layout() && python_is_in_runtime(futex);
}
