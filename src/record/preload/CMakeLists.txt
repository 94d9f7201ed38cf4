prof_add_part(continuous continuous.c)
prof_add_part(preload
  activation.c
  exec.c
  privilege.c
  process.c
  settings.c
  signal_actions.c
  signal_masks.c
  start_up.c
  threads.c)
target_compile_options(prof-part-preload PRIVATE -ftls-model=initial-exec -fno-plt)

# A whole copy of the library. It has no version script: a versioned symbol would not stand in for
# the C library's.
list(TRANSFORM PROF_RECORDING_PARTS PREPEND prof-part- OUTPUT_VARIABLE parts)
add_library(prof-preload MODULE)
target_link_libraries(prof-preload PRIVATE prof-part-preload prof-part-continuous ${parts}
                                           pthread ${CMAKE_DL_LIBS})
target_link_options(prof-preload PRIVATE LINKER:-z,now LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(prof-preload PROPERTIES LINKER_LANGUAGE C)
if(PROF_INSTALL)
  install(TARGETS prof-preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
