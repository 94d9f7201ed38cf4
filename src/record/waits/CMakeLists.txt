prof_add_part(waits probe_rate.c stack_snapshot.c thread_probe.c wait_tracker.c waits.c)
