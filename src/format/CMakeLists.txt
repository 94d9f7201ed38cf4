prof_add_part(format checksum.c checksum_${PROF_CPU}.c)
