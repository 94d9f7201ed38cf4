set(linked LINK test-recording prof::prof)
prof_add_test(accuracy_test.c ${linked} LABELS unsanitized)
prof_add_test(context_test.c ${linked})
prof_add_test(cycles_test.c ${linked})
prof_add_test(outputs_test.c ${linked})
prof_add_test(overlap_test.c ${linked})
prof_add_test(stress_test.c ${linked} LABELS concurrent)

# These fork while there are threads, which can hang a sanitizer's own allocator.
prof_add_test(process_test.c ${linked} ${CMAKE_DL_LIBS} LABELS unsanitized)
add_dependencies(process_test plugin_a plugin_b)
prof_add_test(restrictions_test.c ${linked} LABELS unsanitized)
add_dependencies(restrictions_test prof-program hosts)
prof_add_test(no_memory_test.c LINK test-recording prof::prof-internals)
target_link_options(no_memory_test PRIVATE LINKER:--wrap=memory_alloc)
prof_add_test(bounded_test.c ${linked} ${CMAKE_DL_LIBS} LABELS unsanitized)
add_dependencies(bounded_test plugin_a)

prof_add_test(record_test.c LINK test-recording LABELS unsanitized)
add_dependencies(record_test prof-program hosts)

prof_add_test(variables_test.c LINK test-recording LABELS unsanitized)
add_dependencies(variables_test prof-program)

# Lazy binding would take more of its stack than it leaves.
add_executable(starter programs/starter.c)
target_include_directories(starter PRIVATE ..)
target_link_libraries(starter PRIVATE Threads::Threads)
target_link_options(starter PRIVATE LINKER:-z,now)
add_executable(without_perf programs/without_perf.c)
prof_add_test(left_out_test.c LINK test-recording LABELS tools)
add_dependencies(left_out_test prof-program starter without_perf)
prof_add_test(signals_test.c LINK test-recording LABELS unsanitized)
add_dependencies(signals_test prof-program hosts)
prof_add_test(resources_test.c LINK test-recording LABELS unsanitized)
add_dependencies(resources_test prof-program hosts)

add_library(unfit-libunwind MODULE programs/unfit_libunwind.c)
target_include_directories(unfit-libunwind SYSTEM PRIVATE ${PROF_LIBUNWIND_INCLUDE_DIRS})
set_target_properties(unfit-libunwind PROPERTIES OUTPUT_NAME unwind-${PROF_CPU} SUFFIX .so.8
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/unfit)
prof_add_test(platform_test.c ${linked} ${CMAKE_DL_LIBS} LABELS unsanitized)
set_target_properties(platform_test PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(platform_test prof-program unfit-libunwind plugin_a host-known_split host-no_eintr)
