prof_add_part(export folded.c)
