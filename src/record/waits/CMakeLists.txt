prof_add_part(waits stack_snapshot.c thread_probe.c wait_tracker.c waits.c)
