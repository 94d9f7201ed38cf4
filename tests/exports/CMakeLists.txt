add_library(test-export-logs STATIC logs.c)
target_link_libraries(test-export-logs PUBLIC test-logs)

prof_add_test(export_test.c LINK test-export-logs)
prof_add_test(diff_test.c LINK test-export-logs)
prof_add_test(view_test.c LINK test-export-logs)
prof_add_test(record_view_test.c LABELS unsanitized)
prof_add_test(gate_test.c SOURCES ${PROJECT_SOURCE_DIR}/src/read/export/student.c
              LINK test-logs LABELS unsanitized)
prof_add_test(other_tools_test.c LINK test-export-logs LABELS tools)
# The Firefox Profiler's CLI gives its daemon only half a second to start.
set_tests_properties(exports/other_tools PROPERTIES RUN_SERIAL ON)

prof_add_test(real_profile_test.c LINK prof::prof LABELS tools)
target_compile_options(real_profile_test PRIVATE -O2 -g)
target_compile_definitions(real_profile_test PRIVATE
  HAS_LIBDW="$<IF:$<BOOL:${PROF_HAS_LIBDW}>,true,false 'built without libdw'>")

add_executable(write-export-logs write_logs.c)
target_link_libraries(write-export-logs PRIVATE test-export-logs)
target_compile_options(write-export-logs PRIVATE -g) # the page's test profiles it too
prof_add_script_test(exports/page node page_test.js
                     $<TARGET_FILE:prof-program> $<TARGET_FILE:write-export-logs>
                     $<$<BOOL:${PROF_HAS_LIBDW}>:--libdw> $<$<BOOL:${PROF_HAS_MICROHTTPD}>:--serve>)

if(PROF_HAS_MICROHTTPD)
  prof_add_test(serve_test.c SOURCES server.c LINK test-export-logs)
  prof_add_test(serve_memory_test.c SOURCES server.c LINK test-export-logs LABELS unsanitized)
  prof_add_test(serve_pprof_test.c SOURCES server.c LINK test-export-logs prof::prof LABELS tools)
else()
  prof_add_skipped_test(exports/serve "built without libmicrohttpd")
endif()
