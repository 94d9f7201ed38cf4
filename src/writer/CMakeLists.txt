prof_add_part(encoder chunk.c definitions.c encoder.c)
