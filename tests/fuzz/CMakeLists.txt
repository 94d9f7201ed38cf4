# ./run builds these with libFuzzer. Other builds only compile them, so that they cannot rot.
add_custom_target(fuzzers)

function(prof_add_fuzzer name)
  if(PROF_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(${name}_fuzz ${name}_fuzz.c)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name}_fuzz PRIVATE ${ARGN})
  else()
    add_library(${name}_fuzz OBJECT ${name}_fuzz.c)
  endif()
  target_include_directories(${name}_fuzz PRIVATE ${PROF_SOURCE_GROUPS}
                                                  ${PROJECT_SOURCE_DIR}/include)
  add_dependencies(fuzzers ${name}_fuzz)
endfunction()

prof_add_fuzzer(log prof::reader-internals -Wl,--wrap=ZSTD_DCtx_setParameter)
prof_add_fuzzer(elf prof::prof-internals)
