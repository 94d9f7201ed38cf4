prof_add_part(text inert.c json.c match.c quantity.c short_name.c)
