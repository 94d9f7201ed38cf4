set(linked LINK test-recording prof::prof)
set(jit SOURCES machine_code.c machine_code_${PROF_CPU}.c)
prof_add_test(script_test.c ${linked})
prof_add_test(churn_test.c ${linked} ${jit})
prof_add_test(jit_test.c ${linked} ${jit})
prof_add_test(perf_map_test.c ${linked} ${jit})
add_dependencies(perf_map_test prof-program)

# These check which C function is whose caller.
foreach(test script_test jit_test perf_map_test churn_test)
  target_compile_options(${test} PRIVATE -fno-optimize-sibling-calls)
endforeach()

prof_add_test(garbage_test.c LINK prof::prof-internals)

prof_add_test(node_test.c LINK test-recording LABELS unsanitized extra)
add_dependencies(node_test prof-program)

prof_add_test(languages_test.c LINK test-recording LABELS tools)
target_compile_definitions(languages_test PRIVATE STATIC_LIBRARY="$<TARGET_FILE:prof-static>")
add_dependencies(languages_test prof-program prof-static)

prof_add_test(lua_test.c LINK test-recording LABELS extra)
target_compile_definitions(lua_test PRIVATE EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples")
if(TARGET example-lua_host)
  add_dependencies(lua_test example-lua_host prof-program)
  target_compile_definitions(lua_test PRIVATE LUA_HOST="$<TARGET_FILE:example-lua_host>")
endif()

prof_add_script_test(runtimes/python python3 python/check.py --prof $<TARGET_FILE:prof-program>
                     --library $<TARGET_FILE:prof> --static --numpy /usr/bin/python3)
