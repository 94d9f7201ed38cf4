pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  message(WARNING "cmocka is missing, so the tests are not built; tests/run installs it")
  return()
endif()

enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_C_STANDARD 11)
add_compile_definitions(_GNU_SOURCE)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror=implicit-function-declaration>)

# Tests labelled "concurrent" also run under ThreadSanitizer; "tools" and "unsanitized" under none.
# tests/run leaves to --all both "tools" and "extra": those that are slow, or need another package.
# The others get the label "quick".
add_custom_target(concurrent-tests)
add_custom_target(quick-tests)
add_dependencies(quick-tests prof-program)

# prof_add_test(unit/ring_test.c [SOURCES ...] [LINK ...] [LABELS ...]) makes the test unit/ring.
function(prof_add_test source)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;LABELS")
  get_filename_component(target ${source} NAME_WE)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  string(REGEX REPLACE "_test\\.c(pp)?$" "" name ${name})
  add_executable(${target} ${source} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LINK} test-support)
  add_test(NAME ${name} COMMAND ${target})
  if(NOT arg_LABELS MATCHES "tools|extra")
    list(APPEND arg_LABELS quick)
    add_dependencies(quick-tests ${target})
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 LABELS "${arg_LABELS}")
  if("concurrent" IN_LIST arg_LABELS)
    add_dependencies(concurrent-tests ${target})
  endif()
endfunction()

# prof_add_script_test(NAME INTERPRETER SCRIPT ARGUMENT...) has the label "tools".
function(prof_add_script_test name interpreter script)
  add_test(NAME ${name} COMMAND sh -c
           "command -v $0 >/dev/null && exec $0 \"$@\" || echo SKIPPED: $0 is missing && exit 77"
           ${interpreter} ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 LABELS tools
                                          ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
endfunction()

# Stands for a test that cannot be built, so that it is not left out in silence.
function(prof_add_skipped_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo SKIPPED: ${reason} && exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_library(test-support STATIC support/command.c support/scratch.c support/skip.c)
target_include_directories(test-support PUBLIC . ${PROF_SOURCE_GROUPS}
                                               ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test-support PUBLIC PkgConfig::CMOCKA Threads::Threads m)
target_compile_definitions(test-support PUBLIC
  PROF_PROGRAM="${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}/prof"
  TEST_BINARY_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# Logs with known content, and a short way to read them back.
add_library(test-logs STATIC support/log_builder.c support/log_reading.c)
target_link_libraries(test-logs PUBLIC test-support prof::reader
                                PRIVATE prof-part-encoder prof-part-base prof-part-format)

# For tests that record real work.
add_library(test-recording STATIC support/child.c support/measured.c support/privilege.c support/work.c)
target_link_libraries(test-recording PUBLIC test-logs)
target_compile_definitions(test-recording PUBLIC PROF_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
if(PROF_SANITIZE)
  target_compile_definitions(test-recording PUBLIC PROF_IS_SANITIZED)
endif()

add_subdirectory(hosts)
add_subdirectory(bench)
add_subdirectory(models)
add_subdirectory(unit)
add_subdirectory(reader)
add_subdirectory(names)
add_subdirectory(fuzz)
add_subdirectory(exports)
add_subdirectory(integration)
add_subdirectory(continuous)
add_subdirectory(runtimes)
add_subdirectory(heap)
add_subdirectory(live)
add_subdirectory(spans)
add_subdirectory(outside)
add_subdirectory(adoption)
add_subdirectory(abi)
add_subdirectory(platforms)

prof_add_script_test(real/servers python3 real/compare.py --prof $<TARGET_FILE:prof-program>)
set_tests_properties(real/servers PROPERTIES TIMEOUT 1500 COST 1000) # the longest starts first
