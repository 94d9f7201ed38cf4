prof_add_part(cli
  annotate.c
  annotate_asm.c
  browser.c
  diff.c
  diff_output.c
  disassembler.c
  doctor.c
  doctor_trial.c
  dump.c
  export.c
  functions.c
  info.c
  main.c
  merge.c
  page_file.c
  record.c
  record_directory.c
  record_leftovers.c
  record_log.c
  record_minder.c
  record_outside.c
  record_program.c
  record_socket.c
  record_stand_in.c
  record_view.c
  regions.c
  report.c
  rewriter.c
  rotate.c
  rows.c
  serve.c
  slowest.c
  stalls.c
  stream.c
  summary.c
  top.c
  view.c
  view_command.c)

# The reader is linked statically, so that the program works from any prefix.
add_executable(prof-program)
target_link_libraries(prof-program PRIVATE
  Threads::Threads
  prof-part-cli
  prof-part-base
  prof-part-base-safe
  prof-part-command
  prof-part-continuous
  prof-part-encoder
  prof-part-format
  prof-part-export
  prof-part-live
  prof-part-pool
  prof-part-obstacles
  prof-part-outputs
  prof-part-outside
  prof-part-runtime
  prof-part-segment-file
  prof-part-segments
  prof-part-segment-list
  prof-part-serve
  prof-part-signal-names
  prof-part-text
  prof-part-units
  prof::prof-internals # of which the linker takes the walker and the naming
  prof::reader-static
  ${CMAKE_DL_LIBS}
  m)
set_target_properties(prof-program PROPERTIES OUTPUT_NAME prof LINKER_LANGUAGE C)
target_compile_definitions(prof-part-cli PRIVATE
  PROF_BIN_TO_LIB="${PROF_BIN_TO_LIB}" PROF_PRELOAD_FILE="libprof-preload.so"
  PROF_LIBRARY_FILE="$<TARGET_SONAME_FILE_NAME:prof>")
foreach(feature LIBDW LIBIBERTY MICROHTTPD NCURSES ZLIB ZSTD)
  target_compile_definitions(prof-part-cli PRIVATE PROF_HAS_${feature}=$<BOOL:${PROF_HAS_${feature}}>)
endforeach()
add_dependencies(prof-program prof prof-heap prof-preload)
if(PROF_INSTALL)
  install(TARGETS prof-program)
endif()
