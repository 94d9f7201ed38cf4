/* The collector's state, under the recorder's lock. Each member belongs to the file of its name. */
#ifndef PROF_COLLECTOR_STATE_H
#define PROF_COLLECTOR_STATE_H

#include "recording/recording.h"
#include "sampler/signal_quota.h"

struct timers_state {
    uint64_t count;
    struct signal_quota quota;
    uint64_t ample_until_ns; /* for the quota's present limit */
    uint64_t missed;         /* threads that have been refused one */
    uint64_t missed_and_ended;
};

struct rates_state {
    uint32_t process_hz; /* for every thread */
    bool is_uniform;     /* no thread has another rate */
    bool is_handler_replaced;
    bool has_fast_clocks;
    int fast_clock_error; /* EDQUOT: there is too little room for their signals to queue */
};

struct missed_ticks_state {
    /* The last readings. */
    uint64_t cpu_us;
    uint64_t ticked_us;

    int64_t shortfall_us;
    bool is_refused;
    bool has_lease;
    int holder_fd; /* during the lease */
    uint64_t lease_end_ns;
    uint32_t life_us; /* the CPU time that short threads have lately had */
};

struct discovery_state {
    bool is_suspect;
    bool cannot_list;
    int unexplained_count; /* as the last scan left it */
    uint64_t interval_ns;  /* until the next check */
    uint64_t alert_until_ns;
    struct number_map ended_missed; /* the ids of threads that ended without a timer */

    /* Of the scan under way. */
    bool were_wanted;
    bool has_found_new;
};

struct accounting_state {
    /* The last readings. */
    uint64_t cpu_reading;
    uint64_t own_cpu_us;
    uint64_t weighed_us;
    uint64_t read_at_ns;

    int64_t balance_us;
    int64_t awaited_us;  /* the part that the last audit expected signals to account for yet */
    int64_t unpaused_us; /* since the last audit */
    uint64_t overhead_us;
    uint64_t next_reading_ns;
    uint64_t next_audit_ns;
};

struct spans_state {
    uint64_t harvested_ns;
    uint64_t next_open_report_ns;
};

/* From the first recording until shortly after the last. All zeros otherwise. */
struct run_state {
    bool is_running;
    bool skips_lingering;
    bool is_draining;
    struct job *jobs;
    uint64_t flush_at_ns;
    uint64_t last_end_ns; /* when a recording last ended or lost a thread */
    bool has_lingering_timers;

    struct timers_state timers;
    struct rates_state rates;
    struct missed_ticks_state missed_ticks;
    struct discovery_state discovery;
    struct accounting_state accounting;
    struct spans_state spans;
};

struct heap_state {
    struct live_block **blocks; /* by their entries in the table; NULL while none are tracked */
    struct number_map copies;
    uint64_t live_bytes;
    uint64_t last_number;
    uint64_t noted_figures; /* a hash of the latest reading of memory */
    uint64_t noted_ns;
};

struct collector {
    bool has_thread;
    unsigned standbys;
    struct listener *listeners;
    struct heap_state heap;
    struct run_state run;
};

extern struct collector collector;

/* Only the collector may open files or perf events, since its descriptor table is its own. */
extern _Thread_local bool is_on_collector;

#endif
