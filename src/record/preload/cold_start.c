#include "preload/cold_start.h"

#include "api/copies.h"
#include "api/lifecycle.h"
#include "api/options.h"
#include "base/memory.h"
#include "base/own_thread.h"
#include "preload/interpose.h"
#include "preload/lone_note.h"
#include "preload/start_up.h"
#include "preload/task_room.h"
#include "recording/identity.h"
#include "sampler/cold_state.h"
#include "sampler/handler.h"
#include "sampler/python_code.h"
#include "sampler/signal_setup.h"
#include "sampler/timers.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>

INTERPOSE(dlopen);

static const struct settings *settings; /* NULL if the program cannot start cold */
static struct prof_options options;
static void (*begin_recording)(bool has_threads);
static int timer;
static uint64_t began_ns;

/* Returns nonzero at the C library, and 1 if it has the allocator. */
static int look_for_allocator(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        uintptr_t start = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;
        size_t length = module->dlpi_phdr[i].p_memsz;
        if ((uintptr_t)gnu_get_libc_version - start < length) {
            bool has_all = (uintptr_t)malloc - start < length &&
                           (uintptr_t)calloc - start < length &&
                           (uintptr_t)realloc - start < length && (uintptr_t)free - start < length;
            return has_all ? 1 : -1;
        }
    }
    return 0;
}

/* Another allocator may not expect a second thread. Before glibc 2.35, starting a thread takes the
 * loader's main lock, and libunwind may have to share the host's descriptors. */
static bool is_libc_fit(void)
{
    return strverscmp(gnu_get_libc_version(), "2.35") >= 0 &&
           dl_iterate_phdr(look_for_allocator, NULL) == 1;
}

void cold_start_prepare(const struct settings *given)
{
    bool is_plain = given->output[0] && !given->listens &&
                    options_resolve(&options, &given->options) == 0 &&
                    !(options.flags & ~(uint32_t)PROF_PYTHON) && options.hz == default_rate() &&
                    sampling_signal() == RESERVED_SIGNAL && timer_safety() == TIMERS_SAFE;
    if (is_plain && !python_is_linked() && copies_count() == 1 && is_libc_fit()) {
        settings = given;
        own_threads_prepare();
    }
}

/* A pipe has to be held open. */
static bool can_open_log_later(void)
{
    struct stat status;
    return stat(settings->output, &status) == 0 && S_ISREG(status.st_mode) &&
           (!settings->has_output_id ||
            settings_name_log(settings, &(struct own_fd){0, status.st_dev, status.st_ino})) &&
           access(settings->output, W_OK) == 0;
}

/* glibc reserves 64 MB of it for the starter's allocations. */
static bool has_ample_address_space(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

static void run_starter(void *unused, struct own_fd no_fd)
{
    (void)unused;
    (void)no_fd;
    if (cold_state_await_turn()) {
        recorder_lock(); /* until the timer is made */
        syscall(SYS_timer_delete, timer);
        recorder_unlock();
        begin_recording(own_thread_leave_hosts_table() == 0);
        const struct slot *slot = slot_find(getpid());
        cold_state_leave(slot ? slot->ticket : 0);
    }
}

bool cold_start_begin(void (*begin)(bool has_threads))
{
    if (!settings || host_thread_count() != 1 || !can_open_log_later() ||
        !has_ample_address_space() || !task_room_is_ample(settings->are_groups_large)) {
        return false;
    }
    LARGE_VARIABLE static _Alignas(4096) char stack[192 * 1024]; /* mapping one takes 40 µs */
    begin_recording = begin;
    began_ns = clock_now();
    lifecycle_lock();
    cold_state_enter(getauxval(AT_BASE));
    bool has_starter = own_thread_create_starter(run_starter, stack, sizeof stack) == 0;
    bool has_handler = has_starter && handler_install() == 0;
    timer = has_handler ? timer_start_bare(getpid(), options.hz, COLD_TICKET, COLD_UNTIMED_NS) : -1;
    start_up_goes_cold();
    recorder_unlock();
    if (!has_starter) {
        cold_state_abandon(false);
    } else if (timer < 0) {
        cold_state_finish(); /* which says what is wrong */
    }
    return has_starter;
}

static bool write_recording(enum end_reason reason)
{
    /* The host's stack may be nearly full. */
    static struct encoder encoder;
    static struct log_header header;
    static struct log_event events[3];

    uint64_t now_ns = clock_now();
    header = (struct log_header){
        .start_monotonic_ns = began_ns,
        .start_unix_ns = clock_read(CLOCK_REALTIME) - (now_ns - began_ns),
    };
    identity_fill_header(&header, &options, recordings_new_handle());

    struct start_up_time time = start_up_time();
    uint64_t period_ns = NS_PER_SECOND / options.hz;
    uint64_t missed_ns =
        time.timed_ns > period_ns ? time.timed_ns : cold_state_missed_ticks() * period_ns;
    events[0] = (struct log_event){.type = RECORD_OVERHEAD, .weight_us = time.own_ns / NS_PER_US};
    events[1] = (struct log_event){.type = RECORD_LOSS,
                                   .weight_us = time.loading_ns / NS_PER_US,
                                   .loss.reason = LOSS_START_UP};
    events[2] = (struct log_event){.type = RECORD_LOSS,
                                   .weight_us = (time.untimed_ns + missed_ns) / NS_PER_US,
                                   .loss.reason = LOSS_NOT_COVERED};
    events[0].time_ns = events[1].time_ns = events[2].time_ns = began_ns;
    return lone_recording_write(settings, &encoder,
                                &(struct lone_recording){&header, events, 3, now_ns, reason});
}

bool cold_start_end(enum end_reason reason)
{
    if (!cold_state_applies()) {
        return false;
    }
    struct host_call call;
    host_call_begin(&call);
    bool is_cold = cold_state_hold();
    bool is_written = is_cold && write_recording(reason);
    if (is_written) {
        syscall(SYS_timer_delete, timer);
        cold_state_abandon(reason != END_EXIT && reason != END_EXEC);
    } else if (is_cold) {
        cold_state_release();
        cold_state_finish(); /* it has descriptors of its own, or else can say what is wrong */
    }
    host_call_end(&call);
    return is_written;
}

/* The loader looks for a library on behalf of whoever this returns to, so it ends in a tail call.
 */
void *dlopen(const char *file, int mode)
{
    cold_state_finish();
    return next_dlopen()(file, mode);
}
