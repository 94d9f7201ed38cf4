prof_add_signal_safe_part(unwind-safe code_map.c ${PROF_CPU}/cpu.c quick_walk.c walker.c)
prof_add_part(unwind learner.c libunwind.c markers.c rules.c signing_marks.c table_search.c)
target_include_directories(prof-part-unwind SYSTEM PRIVATE ${PROF_LIBUNWIND_INCLUDE_DIRS})
