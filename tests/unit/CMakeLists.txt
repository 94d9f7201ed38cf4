prof_add_test(format_test.c LINK prof-part-format)
prof_add_test(base_test.c LINK prof-part-base prof-part-units)
prof_add_test(ring_test.c LINK prof::prof-internals LABELS concurrent)
prof_add_test(rules_test.c LINK prof::prof-internals LABELS concurrent)
prof_add_test(weigher_test.c LINK prof::prof-internals)
prof_add_test(probe_rate_test.c LINK prof::prof-internals)
prof_add_test(tick_test.c LINK prof::prof-internals)
target_link_options(tick_test PRIVATE LINKER:--wrap=clock_getres)

# Single-steps through code that sanitizers would only blow up.
prof_add_test(walker_test.c SOURCES walker_subject.c stepper_${PROF_CPU}.c
              LINK prof::prof-internals LABELS unsanitized)
set_source_files_properties(walker_subject.c PROPERTIES COMPILE_OPTIONS "-O2;-fomit-frame-pointer")
# On aarch64, libgcc goes astray in glibc's lazy binding; tests/cross/run checks that we do not.
set(binding_x86_64 lazy)
set(binding_aarch64 now)
target_link_options(walker_test PRIVATE LINKER:-z,${binding_${PROF_CPU}})

get_property(signal_safe_objects GLOBAL PROPERTY PROF_SIGNAL_SAFE_OBJECTS)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/tests/signal_safe_objects
     CONTENT "$<JOIN:${signal_safe_objects},\n>\n")
prof_add_test(signal_safety_test.c LABELS unsanitized)
add_dependencies(signal_safety_test prof)
prof_add_test(layers_test.c LABELS unsanitized)
prof_add_test(summary_test.c LABELS unsanitized)

set(parts_below_cli pool text reader export command serve live)
list(TRANSFORM parts_below_cli REPLACE "(.+)" "$<TARGET_OBJECTS:prof-part-\\1>")
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/tests/objects_below_cli
     CONTENT "$<JOIN:${parts_below_cli},\n>\n")
prof_add_test(no_exit_test.c LINK prof-part-pool)
add_dependencies(no_exit_test prof-program)
prof_add_script_test(unit/cycles python3 cycles.py ${PROJECT_BINARY_DIR})
prof_add_test(shared_writer_test.c LINK prof::prof-internals)
