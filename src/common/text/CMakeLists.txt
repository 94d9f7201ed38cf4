prof_add_part(text inert.c json.c match.c metric.c quantity.c short_name.c)
target_link_libraries(prof-part-text PUBLIC m)
