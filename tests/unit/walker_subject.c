/* The code that walker_test.c steps through: every kind of frame that ordinary programs have. */
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

volatile long subject_result;

static int compare(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

__attribute__((noinline)) static void through_libc(void)
{
    char texts[12][24];
    char *order[12];
    for (int i = 0; i < 12; i++) {
        snprintf(texts[i], sizeof texts[i], "%.2f", (i * 7 % 12) / 3.0);
        order[i] = texts[i];
    }
    qsort(order, 12, sizeof *order, compare);
    subject_result += order[0][0];
}

__attribute__((noinline)) static void through_vdso(void)
{
    struct timespec time;
    /* A precise clock would be read again and again, as stepping makes every reading stale. */
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    subject_result += time.tv_nsec;
}

/* On aarch64, syscall() keeps its return address in the link register. */
__attribute__((noinline)) static void through_kernel(void)
{
    subject_result += syscall(SYS_getppid);
}

__attribute__((noinline)) static void realigned(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *variable = alloca(size);
    aligned[0] = variable[0] = 1;
    through_vdso();
    subject_result += aligned[0] + variable[0];
}

__attribute__((noinline)) static void with_large_frame(void)
{
    volatile char large[40000];
    large[0] = 1;
    realigned(100 + subject_result % 2);
    subject_result += large[0];
}

void run_subject(void)
{
    through_libc();
    through_kernel();
    subject_result += dlsym(RTLD_DEFAULT, "qsort") != NULL; /* through the loader */
    with_large_frame();
    subject_result++;
}
