add_compile_definitions(IS_SANITIZED=$<BOOL:${PROF_SANITIZE}>)
foreach(feature LIBDW LIBIBERTY ZLIB ZSTD)
  add_compile_definitions(HAS_${feature}=$<BOOL:${PROF_HAS_${feature}}>)
endforeach()

foreach(name damage filter inputs lines recordings)
  prof_add_test(${name}_test.c LINK test-logs)
  add_dependencies(${name}_test prof-program)
endforeach()
