add_executable(function_names function_names.c)
target_include_directories(function_names PRIVATE ${PROF_SOURCE_GROUPS})
target_link_libraries(function_names PRIVATE prof::prof-internals)
prof_add_script_test(names/stubs sh stubs.sh cc objdump $<TARGET_FILE:function_names>)

prof_add_test(symbols_test.c LINK test-logs)
prof_add_test(advice_test.c LINK test-logs)
prof_add_test(builds_test.c LINK test-recording LABELS tools)
foreach(test symbols advice builds)
  add_dependencies(${test}_test prof-program)
  target_compile_definitions(${test}_test PRIVATE HAS_LIBDW=$<BOOL:${PROF_HAS_LIBDW}>
                             HAS_LIBIBERTY=$<BOOL:${PROF_HAS_LIBIBERTY}>)
endforeach()
