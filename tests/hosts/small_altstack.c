/* Burns CPU in a signal handler, on an alternate stack with no room to spare, and outside it.
 * Exposes: a second signal frame on that stack, and handlers that move onto it. */
#include "host.h"
#include <signal.h>
#include <sys/mman.h>

enum { PROBE_SIZE = 64 << 10, SPARE = 512, ROOM_FOR_A_HANDLER = 1536 };
enum { SMALLEST_ALLOWED = 2048 }; /* a frame is smaller on an x86-64 without AVX */

/* Defined when the library is linked, where leaving room for one more frame is the host's duty. */
extern const int host_is_linked __attribute__((weak));

static volatile uintptr_t handler_frame;

KEEP void hot_small_altstack(uint64_t steps)
{
    SPIN(steps);
}

static void on_signal(int number)
{
    (void)number;
    handler_frame = (uintptr_t)__builtin_frame_address(0);
    hot_small_altstack(100000);
}

/* Returns the top. The page below the stack is not accessible. */
static uintptr_t use_stack_of(size_t size)
{
    size_t page = sysconf(_SC_PAGESIZE);
    char *guard = mmap(NULL, page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED && mprotect(guard + page, size, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = guard + page, .ss_size = size}, NULL) == 0);
    return (uintptr_t)guard + page + size;
}

int main(int argc, char **argv)
{
    double deadline = now() + duration(argc, argv);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    uintptr_t top = use_stack_of(PROBE_SIZE);
    CHECK(raise(SIGUSR1) == 0);
    size_t frame = top - handler_frame;
    size_t size = frame + SPARE + (&host_is_linked ? frame + ROOM_FOR_A_HANDLER : 0);
    size = size < SMALLEST_ALLOWED ? SMALLEST_ALLOWED : size;
    use_stack_of(size);

    while (now() < deadline) {
        CHECK(raise(SIGUSR1) == 0);
        hot_small_altstack(400000);
    }
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0);
    if (!sigisemptyset(&action.sa_mask) && sigismember(&action.sa_mask, SIGURG)) {
        fail("the handler's mask was changed");
    }
    printf("ok a stack of %zu bytes\n", size);
    return 0;
}
