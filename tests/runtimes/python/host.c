/* Embeds Python twice over, and records it to the standard output: host WAY CODE. */
#include <Python.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <prof/prof.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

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
    result |= prof_enable(1, &options);
    for (int life = 0; life < 2; life++) {
        Py_Initialize();
        result |= strcmp(way, "lent") == 0 ? lend() : PyRun_SimpleString(code);
        result |= Py_FinalizeEx();
    }
    return result != 0 || prof_disable(1) != 0;
}
