/* Embeds Python twice over, and records it to the standard output: host WAY CODE. */
#include <Python.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <prof/prof.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#ifdef CLAIMED_VERSION
const unsigned long Py_Version = CLAIMED_VERSION;
#endif

static const char *code;

static int refuse_vm_read(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

/* An allocator that unmaps each block when it is freed. A block's size is kept before it. */
enum { HEADER_SIZE = 16 };

static void *map_block(void *unused, size_t size)
{
    (void)unused;
    size_t *start =
        mmap(NULL, HEADER_SIZE + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *start = size;
    return (char *)start + HEADER_SIZE;
}

static void *map_blocks(void *context, size_t count, size_t size)
{
    return map_block(context, count * size);
}

static size_t size_of_block(void *block)
{
    return *(size_t *)((char *)block - HEADER_SIZE);
}

static void unmap_block(void *unused, void *block)
{
    (void)unused;
    if (block) {
        munmap((char *)block - HEADER_SIZE, HEADER_SIZE + size_of_block(block));
    }
}

static void *remap_block(void *context, void *old, size_t size)
{
    void *block = map_block(context, size);
    if (old) {
        memcpy(block, old, Py_MIN(size, size_of_block(old)));
    }
    unmap_block(context, old);
    return block;
}

static void *borrow(void *state)
{
    PyEval_RestoreThread(state);
    int result = PyRun_SimpleString(code);
    PyEval_SaveThread();
    return result ? state : NULL;
}

/* Another thread runs the code in this one's state, while this one is busy in C. */
static int lend(void)
{
    PyThreadState *state = PyEval_SaveThread();
    pthread_t thread;
    void *failure = state;
    if (pthread_create(&thread, NULL, borrow, state) == 0) {
        while (pthread_tryjoin_np(thread, &failure) != 0) {
        }
    }
    PyEval_RestoreThread(state);
    return failure != NULL;
}

static _Atomic(PyThreadState *) loan;

static void *lend_to_main(void *unused)
{
    (void)unused;
    PyGILState_STATE before = PyGILState_Ensure();
    PyRun_SimpleString("pass");
    PyThreadState *state = PyEval_SaveThread();
    for (loan = state; loan;) {
    }
    PyEval_RestoreThread(state);
    PyGILState_Release(before);
    return NULL;
}

/* The other way round, so that the borrower's stack lies above the lender's. */
static int take_loan(void)
{
    PyThreadState *state = PyEval_SaveThread();
    pthread_t thread;
    void *failure = state;
    if (pthread_create(&thread, NULL, lend_to_main, NULL) == 0) {
        while (!loan) {
            sched_yield();
        }
        failure = borrow(loan);
        loan = NULL;
        pthread_join(thread, NULL);
    }
    PyEval_RestoreThread(state);
    return failure != NULL;
}

int main(int count, char **arguments)
{
    if (count != 3) {
        return 2;
    }
    const char *way = arguments[1];
    code = arguments[2];
    struct prof_options options = PROF_OPTIONS_INIT;
    options.flags = strcmp(way, "unasked") == 0 ? 0 : PROF_PYTHON;
    int result = strcmp(way, "refused") == 0 ? refuse_vm_read() : 0;
    if (strcmp(way, "unmapping") == 0) {
        options.hz = 10000;
        PyMem_SetAllocator(PYMEM_DOMAIN_RAW, &(PyMemAllocatorEx){NULL, map_block, map_blocks,
                                                                 remap_block, unmap_block});
    }
    result |= prof_enable(1, &options);
    for (int life = 0; life < 2; life++) {
        Py_Initialize();
        if (strcmp(way, "lent") == 0) {
            result |= life == 0 ? lend() : take_loan();
        } else {
            result |= PyRun_SimpleString(code);
        }
        result |= Py_FinalizeEx();
    }
    return result != 0 || prof_disable(1) != 0;
}
