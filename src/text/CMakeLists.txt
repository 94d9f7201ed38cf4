prof_add_part(text inert.c quantity.c)
