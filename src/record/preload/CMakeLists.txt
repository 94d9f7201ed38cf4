# What `prof record` needs too.
prof_add_part(continuous continuous.c)
prof_add_part(obstacles lone_note.c obstacle.c program_image.c program_search.c settings.c
              task_room.c)

prof_add_part(preload
  activation.c
  cold_start.c
  complaint.c
  constructor.c
  confinement.c
  exec.c
  handler_guard.c
  launch.c
  kept_directory.c
  privilege.c
  process.c
  public_signal.c
  signal_stacks.c
  spawn.c
  start_up.c
  system_call.c
  system_call_${PROF_CPU}.c
  threads.c)
target_compile_options(prof-part-preload PRIVATE -ftls-model=initial-exec -fno-plt)

# A whole copy of the library. Its symbols have no versions of its own, with which they would not
# stand in for the C library's.
list(TRANSFORM PROF_RECORDING_PARTS PREPEND prof-part- OUTPUT_VARIABLE parts)
add_library(prof-preload MODULE)
target_link_libraries(prof-preload PRIVATE prof-part-preload prof-part-continuous
                                           prof-part-obstacles ${parts} pthread ${CMAKE_DL_LIBS})
target_link_options(prof-preload PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
# Each mapping and each page counts in a short process. See LARGE_VARIABLE.
target_link_options(prof-preload PRIVATE LINKER:-z,noseparate-code LINKER:--sort-section=name)
# A sanitizer in the executable sees the library's threads joined, so it must see them created.
target_link_options(prof-preload PRIVATE LINKER:--export-dynamic-symbol=pthread_create)
if(PROF_CPU STREQUAL x86_64)
  target_link_options(prof-preload PRIVATE
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload_x86_64.map)
endif()
target_link_options(prof-preload PRIVATE LINKER:--wrap=syscall,--wrap=__sigaction)
set_source_files_properties(cold_start.c system_call.c PROPERTIES COMPILE_OPTIONS -O2) # for their tail calls
set_target_properties(prof-preload PROPERTIES LINKER_LANGUAGE C)
if(PROF_INSTALL)
  install(TARGETS prof-preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
