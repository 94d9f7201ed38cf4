prof_add_part(base arena.c memory.c number_map.c)
prof_add_part(units units.c)
prof_add_part(runtime failure.c own_fd.c own_thread.c)
prof_add_signal_safe_part(base-safe ring.c safe_read.c)
