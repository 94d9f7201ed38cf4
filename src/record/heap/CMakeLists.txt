# Shared only: it must come before the allocator in the loader's order. Its symbols have no
# versions, with which they would not stand in for the allocator's.
add_library(prof-heap SHARED c_calls.c front.c operators.c)
prof_source_target(prof-heap)
# It runs before a sanitizer is ready, and its cost rests on tail calls.
target_compile_options(prof-heap PRIVATE -O2 -fno-sanitize=all -fno-builtin -fexceptions
                                         -ftls-model=initial-exec -fno-plt)
target_link_options(prof-heap PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,nodelete)
target_link_libraries(prof-heap PRIVATE ${CMAKE_DL_LIBS})
# A program that allocates only through other libraries names none of its symbols.
target_link_libraries(prof-heap INTERFACE prof)
target_link_options(prof-heap INTERFACE LINKER:--no-as-needed)
set_target_properties(prof-heap PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME heap)
add_library(prof::heap ALIAS prof-heap)
if(PROF_INSTALL)
  install(TARGETS prof-heap EXPORT prof-targets)
endif()
