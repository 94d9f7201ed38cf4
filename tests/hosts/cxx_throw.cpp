/* Threads throw through frames with destructors while others are ended by pthread_cancel.
 * Exposes: re-entering the unwinder from a signal handler, and replacing the host's unwinder. */
#include "host.h"
#include <stdexcept>

constexpr int depth = 8;
static double deadline;

struct Guard {
    int &destroyed;
    ~Guard()
    {
        destroyed++;
    }
};

KEEP static void descend(int levels, int &destroyed, void (*bottom)())
{
    Guard guard{destroyed};
    if (levels > 1) {
        descend(levels - 1, destroyed, bottom);
    } else {
        bottom();
    }
}

static void throw_error()
{
    throw std::runtime_error("thrown");
}

extern "C" KEEP void hot_cxx_throw()
{
    int destroyed = 0;
    try {
        descend(depth, destroyed, throw_error);
        fail("the exception was lost");
    } catch (const std::exception &error) {
        CHECK(strcmp(error.what(), "thrown") == 0);
    }
    if (destroyed != depth) {
        fail("a throw ran %d of %d destructors", destroyed, depth);
    }
}

static void *thrower(void *)
{
    intptr_t throws = 0;
    for (; now() < deadline; throws++) {
        hot_cxx_throw();
    }
    return reinterpret_cast<void *>(throws);
}

static void spin_until_cancelled()
{
    for (;;) {
        SPIN(10000);
        pthread_testcancel();
    }
}

static void *cancellable(void *destroyed)
{
    descend(depth, *static_cast<int *>(destroyed), spin_until_cancelled);
    return nullptr;
}

static void *canceller(void *)
{
    intptr_t cancels = 0;
    for (; now() < deadline; cancels++) {
        int destroyed = 0;
        pthread_t thread = start_thread(cancellable, reinterpret_cast<intptr_t>(&destroyed), 0);
        for (int i = 0; i < 20; i++) {
            hot_cxx_throw();
        }
        CHECK(pthread_cancel(thread) == 0);
        CHECK(reinterpret_cast<void *>(join_thread(thread)) == PTHREAD_CANCELED);
        if (destroyed != depth) {
            fail("a cancellation ran %d of %d destructors", destroyed, depth);
        }
    }
    return reinterpret_cast<void *>(cancels);
}

int main(int argc, char **argv)
{
    deadline = now() + duration(argc, argv);
    pthread_t cancelling = start_thread(canceller, 0, 0);
    long throws = run_threads(3, thrower, 0);
    printf("ok %ld throws, %ld cancellations\n", throws,
           static_cast<long>(join_thread(cancelling)));
    return 0;
}
