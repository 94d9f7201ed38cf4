/* Spends half its CPU time in the kernel under hot_kernel and half in hot_user, and prints the
 * split. Exposes: kernel time that is dropped or charged to the wrong function. */
#include "host.h"
#include <sys/mman.h>

static char buffer[1 << 20];

KEEP void hot_kernel(int fd, double seconds)
{
    for (double end = thread_cpu() + seconds; thread_cpu() < end;) {
        buffer[sizeof buffer - 1] = 0;
        CHECK(pread(fd, buffer, sizeof buffer, 0) == sizeof buffer);
        CHECK(buffer[sizeof buffer - 1] == 'k');
    }
}

KEEP void hot_user(double seconds)
{
    SPIN_CPU(seconds);
}

int main(int argc, char **argv)
{
    double deadline = now() + duration(argc, argv);
    int fd = memfd_create("host", 0);
    CHECK(fd >= 0);
    memset(buffer, 'k', sizeof buffer);
    CHECK(write(fd, buffer, sizeof buffer) == sizeof buffer);

    uint64_t random = 0x9e3779b97f4a7c15;
    double kernel = 0, user = 0;
    while (now() < deadline) {
        /* Slices of 1 to 10 ms, so that no sampling period falls in step with them. */
        double start = thread_cpu();
        hot_kernel(fd, (1000 + next_random(&random) % 9000) * 1e-6);
        double middle = thread_cpu();
        kernel += middle - start;
        hot_user(kernel - user);
        user += thread_cpu() - middle;
    }
    printf("truth hot_kernel %.4f\ntruth hot_user %.4f\n", kernel, user);
    printf("ok %.1f%% under hot_kernel\n", 100 * kernel / (kernel + user));
    return 0;
}
