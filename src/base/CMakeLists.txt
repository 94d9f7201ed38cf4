prof_add_part(base arena.c memory.c number_map.c)
prof_add_part(units units.c)
