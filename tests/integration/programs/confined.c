/* confined HOW: confines itself, works for some ticks, greets and exits with 7. The filter "tight"
 * kills for any call that it does not need itself; "loose" only for reboot. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), OTHERWISE(action)

static struct sock_filter tight[] = {
    LOAD_NUMBER,
    ON(SYS_write, SECCOMP_RET_ALLOW),
    ON(SYS_exit_group, SECCOMP_RET_ALLOW),
    ON(SYS_clone, SECCOMP_RET_ALLOW),
    ON(SYS_set_robust_list, SECCOMP_RET_ALLOW),
    ON(SYS_wait4, SECCOMP_RET_ALLOW),
    OTHERWISE(SECCOMP_RET_KILL_PROCESS),
};

static struct sock_filter loose[] = {
    LOAD_NUMBER,
    ON(SYS_reboot, SECCOMP_RET_KILL_PROCESS),
    OTHERWISE(SECCOMP_RET_ALLOW),
};

static struct sock_filter no_timers[] = {
    LOAD_NUMBER,
    ON(SYS_timer_create, SECCOMP_RET_KILL_PROCESS),
    OTHERWISE(SECCOMP_RET_ALLOW),
};

__attribute__((noinline)) static void hot_when_confined(void)
{
    for (volatile int i = 0; i < 100000000; i++) {
    }
}

static long confine(const char *how)
{
    struct sock_fprog filter = {COUNT_OF(tight), tight};
    if (strcmp(how, "strict") == 0) {
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    }
    if (strcmp(how, "no-files") == 0) { /* as OpenSSH does */
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
        return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    }
    if (strcmp(how, "loose") == 0) {
        filter = (struct sock_fprog){COUNT_OF(loose), loose};
    } else if (strcmp(how, "no-timers") == 0) {
        filter = (struct sock_fprog){COUNT_OF(no_timers), no_timers};
    }
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
}

int main(int count, char **arguments)
{
    syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL); /* as libseccomp probes */
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL);
    if (count < 2 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || confine(arguments[1])) {
        return 1;
    }
    hot_when_confined();
    if (count > 2) {
        execv(arguments[2], arguments + 2);
    }
    if (write(STDOUT_FILENO, "hello\n", 6) != 6) {
        return 1;
    }
    if (strcmp(arguments[1], "strict") == 0) {
        syscall(SYS_exit, 7);
    }
    if (fork() == 0) {
        _exit(0);
    }
    int status;
    return wait(&status) > 0 && status == 0 ? 7 : 1;
}
