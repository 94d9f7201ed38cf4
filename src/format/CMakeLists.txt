prof_add_part(format checksum.c)
