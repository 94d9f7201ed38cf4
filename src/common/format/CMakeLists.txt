prof_add_part(format checksum.c checksum_portable.c checksum_${PROF_CPU}.c)
prof_add_part(segment-file segment_file.c)
prof_add_part(segment-list segment_list.c)
