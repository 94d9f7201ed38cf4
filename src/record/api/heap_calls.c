#include "api/heap_calls.h"

#include "api/host_call.h"
#include "base/failure.h"
#include "collector/heap.h"
#include "sampler/handler.h"
#include "sampler/heap_sampler.h"
#include "sampler/pause.h"

#include <errno.h>

#pragma weak prof_heap_attach_1

static _Atomic(const struct heap_front *) front;
static _Thread_local struct heap_countdown hosts_countdown;

static void sample(enum heap_source source, struct heap_countdown *countdown, const void *block,
                   size_t size, const void *return_address)
{
    uint64_t interval = heap_countdown_expire(countdown, size);
    /* Within a call of ours, the memory is for us, and the collector may be waiting for the lock.
     */
    if (interval && block && size && !host_action_holds && !is_thread_paused() &&
        !is_process_paused() && heap_sampler_is_on()) {
        struct host_call call;
        host_call_begin(&call);
        heap_sampler_take(source, block, size, interval, return_address);
        host_call_end(&call);
    }
}

static void sample_malloc(struct heap_countdown *countdown, const void *block, size_t size,
                          const void *return_address)
{
    sample(HEAP_FROM_MALLOC, countdown, block, size, return_address);
}

static uint32_t begin_free(const void *block)
{
    return heap_table_begin_free(HEAP_FROM_MALLOC, block);
}

static void end_free(uint32_t entry, const void *block, bool is_freed)
{
    heap_table_end_free(HEAP_FROM_MALLOC, entry, block, is_freed);
}

void heap_attach_front(void)
{
    static const struct heap_hooks hooks = {sample_malloc, begin_free, end_free};
    if (prof_heap_attach_1) {
        front = prof_heap_attach_1(&hooks);
    }
}

int heap_prepare_for(const struct prof_options *options)
{
    if (!(options->flags & PROF_HEAP)) {
        return 0;
    }
    if (!heap_prepare(options, front)) {
        return failure(ENOMEM, "there is no memory to sample the heap");
    }
    /* The caller takes up the new interval at once; other threads do at their next sample. */
    hosts_countdown = (struct heap_countdown){0};
    if (front) {
        *front->callers_countdown() = (struct heap_countdown){0};
    }
    return 0;
}

void heap_allocated(const void *block, size_t size)
{
    if (!heap_count_down(&hosts_countdown, size)) {
        sample(HEAP_FROM_HOST, &hosts_countdown, block, size, __builtin_return_address(0));
    }
}

void heap_freed(const void *block)
{
    uint32_t entry = heap_table_may_hold(HEAP_FROM_HOST, block)
                         ? heap_table_begin_free(HEAP_FROM_HOST, block)
                         : 0;
    if (entry) {
        heap_table_end_free(HEAP_FROM_HOST, entry, block, true);
    }
}
