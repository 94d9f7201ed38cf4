string(LENGTH "${PROF_SANITIZE}" sanitizers)
add_compile_definitions(IS_SANITIZED=$<BOOL:${sanitizers}>)
foreach(feature LIBDW LIBIBERTY ZLIB ZSTD)
  add_compile_definitions(HAS_${feature}=$<BOOL:${PROF_HAS_${feature}}>)
endforeach()

foreach(name damage filter grouping inputs program recordings round_trip)
  prof_add_test(${name}_test.c LINK test-logs)
  add_dependencies(${name}_test prof-program)
endforeach()

prof_add_test(lines_test.c LINK test-logs LABELS extra)
add_dependencies(lines_test prof-program)
prof_add_test(text_test.c LINK prof-part-text)
prof_add_test(reader_memory_test.c LINK prof::reader-internals)
target_link_options(reader_memory_test PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=arena_alloc)

add_executable(write_large_log write_large_log.c)
target_link_libraries(write_large_log PRIVATE test-logs)

add_test(NAME reader/hottest_example
         COMMAND example-hottest ${PROJECT_SOURCE_DIR}/tests/golden/version1.log)
set_tests_properties(reader/hottest_example PROPERTIES
                     PASS_REGULAR_EXPRESSION "^ +0.012 s  .lost.\n +0.012 s  parse\n +0.008 s  recurse\n")
