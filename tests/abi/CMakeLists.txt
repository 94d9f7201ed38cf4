set(libraries "$<TARGET_FILE:prof> $<TARGET_FILE:prof-reader>")
prof_add_test(abi_test.c LABELS tools)
target_compile_definitions(abi_test PRIVATE LIBRARIES="${libraries}")
add_dependencies(abi_test prof prof-reader)

prof_add_test(golden_test.c LINK test-logs LABELS tools)
add_dependencies(golden_test prof-program)

prof_add_test(released_test.c LINK test-recording prof::prof)
target_include_directories(released_test BEFORE PRIVATE 0.1.0)
target_compile_definitions(abi_test PRIVATE CMAKE_PROGRAM="${CMAKE_COMMAND}")
add_dependencies(abi_test released_test)
