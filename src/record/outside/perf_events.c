#include "outside/perf_events.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/number_map.h"
#include "base/pool.h"
#include "outside/perf_registers.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    KB = 1024,
    /* A user may lock 516 KB for each CPU, and then what `ulimit -l` allows. */
    SMALLEST_RING = 256 * KB,
    USUAL_RING = 512 * KB,
    ALL_RINGS = 8192 * KB,
    LARGEST_RING = 2048 * KB,
    TOTALS_RING = 64 * KB,
    /* The kernel copies no more than the stack holds, but takes the same room for each sample. */
    SMALLEST_STACK_COPY = 16 * KB,
    LARGEST_STACK_COPY = 62 * KB,
    LEAST_SAMPLES_IN_RING = 16,
    RINGFULS_PER_SECOND = 16,
    MOST_OTHER_DESCRIPTORS = 4, /* in perf_events_await */
};

enum event_kind { SAMPLING, COUNTING, EVENT_KINDS };

struct owned_ring {
    int owner; /* an event on ourselves, as the target's may end */
    struct perf_ring ring;
};

struct cpu {
    int number;
    struct owned_ring rings[EVENT_KINDS];
    uint64_t next_ns;    /* of the oldest record in its sampling ring, during a drain */
    size_t bytes_to_gap; /* if not 0, records may be missing after this many more */
};

struct family {
    struct family *next;
    int founder_counter;
    unsigned inherited_count;
    int inherited[];
};

static struct {
    struct perf_event_attr attributes[EVENT_KINDS];
    struct cpu *cpus;
    unsigned cpu_count;
    struct pollfd *polled;
    struct family *families;
    struct number_map by_event_id;
    uint64_t overflow_ns;
} events;

static struct perf_event_attr software_event(enum perf_sw_ids kind)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = kind,
        .sample_type = PERF_IDENTITY,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .exclude_kernel = 1, /* from samples; a count has all the time even so */
        .exclude_hv = 1,
    };
}

static int open_event(struct perf_event_attr *event, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Returns 0 or an errno. */
static int try_event(bool reaches_kernel)
{
    struct perf_event_attr event = software_event(PERF_COUNT_SW_TASK_CLOCK);
    event.disabled = 1;
    event.exclude_kernel = !reaches_kernel;
    int fd = open_event(&event, 0, -1);
    return fd < 0 ? errno : close(fd);
}

int perf_events_check(void)
{
    int error = try_event(false);
    if (error == 0) {
        return 0;
    }
    if (error == EMFILE || error == ENFILE || error == ENOMEM) {
        return failure(error, "a perf event cannot be opened: %s", strerror(error));
    }
    char level[16];
    if (!read_small_file("/proc/sys/kernel/perf_event_paranoid", level, sizeof level)) {
        return failure(error,
                       "this kernel has no perf events, or a sandbox hides them; run prof on "
                       "a host that has them");
    }
    if (error == EACCES && strtol(level, NULL, 10) > 2) {
        return failure(error,
                       "perf events are refused, as kernel.perf_event_paranoid is %ld; set it to 2 "
                       "with sysctl, or run prof as root",
                       strtol(level, NULL, 10));
    }
    return failure(error,
                   "perf events are refused by a seccomp filter or a security module, as in "
                   "most containers; give the container CAP_PERFMON, or run prof on its host");
}

bool perf_events_reach_kernel(void)
{
    return try_event(true) == 0;
}

/* The list is such as "0-3,8-11". */
static void list_cpus(void)
{
    char list[PATH_MAX];
    if (!read_small_file("/sys/devices/system/cpu/online", list, sizeof list)) {
        snprintf(list, sizeof list, "0-%d", get_nprocs_conf() - 1);
    }
    size_t capacity = 0;
    char *rest = list;
    do {
        long first = strtol(rest, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        for (long cpu = first; cpu <= last; cpu++) {
            events.cpus =
                pool_reserve(events.cpus, &capacity, events.cpu_count + 1, sizeof *events.cpus);
            events.cpus[events.cpu_count++].number = (int)cpu;
        }
    } while (*rest++ == ',');
}

static void unmap_rings(void)
{
    for (unsigned i = 0; i < events.cpu_count; i++) {
        for (struct owned_ring *each = events.cpus[i].rings;
             each < events.cpus[i].rings + EVENT_KINDS; each++) {
            if (each->ring.control) {
                perf_ring_unmap(&each->ring);
                close(each->owner);
            }
        }
    }
}

/* These two return 0 or an errno. */
static int map_ring(struct owned_ring *owned, int cpu, size_t size)
{
    struct perf_event_attr owner = software_event(PERF_COUNT_SW_DUMMY);
    owner.disabled = 1;
    owner.watermark = 1;
    owner.wakeup_watermark = (uint32_t)size / 4;
    owned->owner = open_event(&owner, 0, cpu);
    int error = owned->owner >= 0 && perf_ring_map(&owned->ring, owned->owner, size) ? 0 : errno;
    if (error && owned->owner >= 0) {
        close(owned->owner);
    }
    return error;
}

static int map_rings(size_t size)
{
    int error = 0;
    for (unsigned i = 0; i < events.cpu_count && !error; i++) {
        struct cpu *cpu = &events.cpus[i];
        error = map_ring(&cpu->rings[SAMPLING], cpu->number, size);
        error = error ? error : map_ring(&cpu->rings[COUNTING], cpu->number, TOTALS_RING);
        events.polled[i] = (struct pollfd){.fd = cpu->rings[SAMPLING].owner, .events = POLLIN};
    }
    if (error) {
        unmap_rings();
    }
    return error;
}

static uint32_t stack_copy_size(size_t ring_size, uint32_t hz)
{
    size_t samples = hz / RINGFULS_PER_SECOND;
    size_t size = ring_size / (samples > LEAST_SAMPLES_IN_RING ? samples : LEAST_SAMPLES_IN_RING);
    size = size < SMALLEST_STACK_COPY ? SMALLEST_STACK_COPY : size / KB * KB;
    return size < LARGEST_STACK_COPY ? (uint32_t)size : LARGEST_STACK_COPY;
}

static struct perf_event_attr sampling_event(uint32_t hz, bool has_kernel_frames, size_t ring_size)
{
    struct perf_event_attr event = software_event(PERF_COUNT_SW_TASK_CLOCK);
    event.sample_period = NS_PER_SECOND / hz;
    event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_type |= PERF_SAMPLE_CALLCHAIN; /* its user's part is for stacks/go_step.c */
    event.exclude_callchain_kernel = !has_kernel_frames;
    event.sample_regs_user = perf_register_mask;
    event.sample_stack_user = stack_copy_size(ring_size, hz);
    event.exclude_kernel = !perf_events_reach_kernel();
    event.inherit = 1;
    event.task = event.comm = event.comm_exec = event.mmap = event.mmap2 = 1;
    return event;
}

int perf_events_open(uint32_t hz, bool has_kernel_frames)
{
    char limit[16];
    if (read_small_file("/proc/sys/kernel/perf_event_max_sample_rate", limit, sizeof limit) &&
        strtoul(limit, NULL, 10) < hz) {
        return failure(EINVAL,
                       "kernel.perf_event_max_sample_rate allows %lu Hz at most; lower --hz",
                       strtoul(limit, NULL, 10));
    }
    list_cpus();
    events.polled = pool_alloc(events.cpu_count + MOST_OTHER_DESCRIPTORS, sizeof *events.polled);
    size_t size = LARGEST_RING;
    while (size > USUAL_RING && size * events.cpu_count > ALL_RINGS) {
        size /= 2;
    }
    int error;
    while ((error = map_rings(size)) == EPERM && size > SMALLEST_RING) {
        size /= 2;
    }
    if (error) {
        return failure(error, "the rings for samples cannot be made: %s",
                       error == EPERM ? "too little memory may be locked; raise ulimit -l"
                                      : strerror(error));
    }
    events.attributes[SAMPLING] = sampling_event(hz, has_kernel_frames, size);
    events.attributes[COUNTING] = software_event(PERF_COUNT_SW_TASK_CLOCK);
    events.attributes[COUNTING].inherit = events.attributes[COUNTING].inherit_stat = 1;
    return 0;
}

static void destroy_family(struct family *family)
{
    for (unsigned i = 0; i < family->inherited_count; i++) {
        close(family->inherited[i]);
    }
    if (family->founder_counter >= 0) {
        close(family->founder_counter);
    }
    pool_free(family);
}

static int open_on_target(struct perf_event_attr event, pid_t tid, int cpu, bool awaits_exec)
{
    event.disabled = event.enable_on_exec = awaits_exec;
    return open_event(&event, tid, cpu);
}

static bool open_inherited(struct family *family, enum event_kind kind, pid_t tid, bool awaits_exec)
{
    for (const struct cpu *cpu = events.cpus; cpu < events.cpus + events.cpu_count; cpu++) {
        int event = open_on_target(events.attributes[kind], tid, cpu->number, awaits_exec);
        if (event < 0) {
            return false;
        }
        family->inherited[family->inherited_count++] = event;
        if (ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[kind].owner) != 0) {
            return false;
        }
    }
    return true;
}

/* That the founder's counter is not inherited also keeps the kernel from swapping its events with a
 * child's, as it does to save time where they are all alike. */
int family_found(pid_t tid, bool awaits_exec, struct family **out)
{
    struct family *family =
        pool_alloc(1, sizeof *family + (size_t)EVENT_KINDS * events.cpu_count * sizeof(int));
    family->founder_counter =
        open_on_target(software_event(PERF_COUNT_SW_TASK_CLOCK), tid, -1, awaits_exec);
    if (family->founder_counter < 0 || !open_inherited(family, COUNTING, tid, awaits_exec) ||
        !open_inherited(family, SAMPLING, tid, awaits_exec)) {
        int error = errno;
        destroy_family(family);
        return -error;
    }
    for (unsigned i = 0; i < family->inherited_count; i++) {
        uint64_t id = 0;
        ioctl(family->inherited[i], PERF_EVENT_IOC_ID, &id);
        pool_require(number_map_put(&events.by_event_id, id, (uintptr_t)family));
    }
    family->next = events.families;
    *out = events.families = family;
    return 0;
}

const struct family *family_of_event(uint64_t event_id)
{
    return (const void *)(uintptr_t)number_map_get(&events.by_event_id, event_id);
}

uint64_t family_founder_cpu_ns(const struct family *family)
{
    uint64_t ns;
    return read(family->founder_counter, &ns, sizeof ns) == sizeof ns ? ns : 0;
}

struct cpu_reading perf_events_foresee_total(const struct family *family, pid_t tid)
{
    static struct perf_record record;
    struct cpu_reading total = {0};
    for (unsigned i = 0; i < events.cpu_count; i++) {
        const struct perf_ring *ring = &events.cpus[i].rings[COUNTING].ring;
        for (size_t offset = 0; offset < perf_ring_used(ring);) {
            offset += perf_record_read(ring, offset, &record);
            if (record.type == PERF_RECORD_READ && record.tid == tid &&
                family_of_event(record.event_id) == family) {
                total.cpu_ns += record.cpu_ns;
                total.time_ns = record.time_ns > total.time_ns ? record.time_ns : total.time_ns;
                break;
            }
        }
    }
    return total;
}

unsigned perf_events_cpu_count(void)
{
    return events.cpu_count;
}

void perf_events_await(struct pollfd *others, size_t count, uint64_t timeout_ns)
{
    memcpy(events.polled + events.cpu_count, others, count * sizeof *others);
    own_poll(events.polled, events.cpu_count + count, timeout_ns);
    memcpy(others, events.polled + events.cpu_count, count * sizeof *others);
}

static struct cpu *cpu_with_oldest_record(void)
{
    struct cpu *oldest = events.cpus;
    for (unsigned i = 1; i < events.cpu_count; i++) {
        oldest = events.cpus[i].next_ns < oldest->next_ns ? &events.cpus[i] : oldest;
    }
    return oldest;
}

/* The kernel's own word of dropped records comes only with the next one that fits. */
static void watch_for_gap(struct cpu *cpu, size_t used, size_t taken)
{
    if (!cpu->bytes_to_gap && used + LARGEST_PERF_RECORD >= cpu->rings[SAMPLING].ring.size) {
        cpu->bytes_to_gap = used;
    }
    if (cpu->bytes_to_gap && cpu->bytes_to_gap <= taken) {
        events.overflow_ns = clock_now();
    }
    cpu->bytes_to_gap -= cpu->bytes_to_gap < taken ? cpu->bytes_to_gap : taken;
}

/* A cause is in its ring before its effect is given a time. So whatever led to a record from before
 * `until_ns` can be seen by now, on whichever CPU it happened. */
void perf_events_drain(uint64_t until_ns, void (*visit)(struct perf_record *record))
{
    static struct perf_record record;
    for (unsigned i = 0; i < events.cpu_count; i++) {
        events.cpus[i].next_ns = perf_record_peek_time(&events.cpus[i].rings[SAMPLING].ring);
    }
    for (struct cpu *cpu; (cpu = cpu_with_oldest_record())->next_ns < until_ns;) {
        struct perf_ring *ring = &cpu->rings[SAMPLING].ring;
        size_t used = perf_ring_used(ring);
        watch_for_gap(cpu, used, perf_record_take(ring, &record));
        cpu->next_ns = perf_record_peek_time(ring);
        record.cpu = (unsigned)(cpu - events.cpus);
        visit(&record);
    }
    for (record.cpu = 0; record.cpu < events.cpu_count; record.cpu++) {
        struct perf_ring *ring = &events.cpus[record.cpu].rings[COUNTING].ring;
        while (perf_record_peek_time(ring) < until_ns) {
            perf_record_take(ring, &record);
            visit(&record);
        }
    }
}

uint64_t perf_events_overflow_ns(void)
{
    return events.overflow_ns;
}

void perf_events_stop(void)
{
    for (const struct family *family = events.families; family; family = family->next) {
        ioctl(family->founder_counter, PERF_EVENT_IOC_DISABLE, 0);
        for (unsigned i = 0; i < family->inherited_count; i++) {
            ioctl(family->inherited[i], PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

void perf_events_close(void)
{
    while (events.families) {
        struct family *family = events.families;
        events.families = family->next;
        destroy_family(family);
    }
    unmap_rings();
    number_map_clear(&events.by_event_id);
}
