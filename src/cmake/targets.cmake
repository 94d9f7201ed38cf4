# How libprof's own targets are compiled, and how its libraries are made.

# The build tree is laid out like an installed one, so that `prof` finds its libraries in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
file(RELATIVE_PATH PROF_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

if(PROF_SANITIZE)
  add_compile_options(-fsanitize=${PROF_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PROF_SANITIZE})
endif()

# A header is included by its folder and name, without the group: "base/ring.h".
set(PROF_SOURCE_GROUPS common record read tool)
list(TRANSFORM PROF_SOURCE_GROUPS PREPEND ${PROJECT_SOURCE_DIR}/src/)

set(PROF_STRICT_WARNINGS
    -Werror -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
    -Wcast-qual -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wimplicit-fallthrough)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
  # These are wrong there: on designated initializers, and on enumerators that are or'ed together.
  list(APPEND PROF_STRICT_WARNINGS -Wno-missing-field-initializers -Wno-sign-conversion)
endif()

# Settings for every target under src/.
function(prof_source_target target)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE PROF_VERSION="${PROJECT_VERSION}")
  target_include_directories(${target} PRIVATE ${PROF_SOURCE_GROUPS} ${PROJECT_SOURCE_DIR}/include)
  if(PROF_STRICT)
    target_compile_options(${target} PRIVATE ${PROF_STRICT_WARNINGS})
  endif()
endfunction()

# One folder's code as the object library prof-part-NAME.
function(prof_add_part name)
  add_library(prof-part-${name} OBJECT ${ARGN})
  prof_source_target(prof-part-${name})
endfunction()

# A part whose code runs in the signal handler. A test checks what these objects call.
function(prof_add_signal_safe_part name)
  prof_add_part(${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY PROF_SIGNAL_SAFE_OBJECTS $<TARGET_OBJECTS:prof-part-${name}>)
endfunction()

# Makes from PARTS the shared library prof::ALIAS, the static library prof::ALIAS-static, and
# prof::ALIAS-internals, which keeps the internal symbols for tests.
function(prof_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ALIAS;VERSION_SCRIPT" "PARTS;LINK")
  list(TRANSFORM arg_PARTS REPLACE "(.+)" "$<TARGET_OBJECTS:prof-part-\\1>" OUTPUT_VARIABLE objects)
  list(TRANSFORM arg_PARTS PREPEND prof-part-)

  add_library(${name} SHARED ${objects})
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME ${arg_ALIAS}
    LINK_DEPENDS ${arg_VERSION_SCRIPT})
  target_link_options(${name} PRIVATE LINKER:--version-script=${arg_VERSION_SCRIPT} LINKER:-z,now)

  # One object with its internal symbols made local, so that none can clash with a host's.
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${joined}
    COMMAND ${CMAKE_LINKER} -r -o ${joined} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${joined}
    DEPENDS ${arg_PARTS} ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name}-static STATIC ${joined})
  set_target_properties(${name}-static PROPERTIES
    OUTPUT_NAME ${name} EXPORT_NAME ${arg_ALIAS}-static
    ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

  add_library(${name}-internals STATIC EXCLUDE_FROM_ALL ${objects})

  foreach(variant "" -static -internals)
    set_target_properties(${name}${variant} PROPERTIES LINKER_LANGUAGE C)
    target_link_libraries(${name}${variant} PRIVATE ${arg_LINK})
    target_include_directories(${name}${variant} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    add_library(prof::${arg_ALIAS}${variant} ALIAS ${name}${variant})
  endforeach()
  if(PROF_INSTALL)
    install(TARGETS ${name} ${name}-static EXPORT prof-targets)
  endif()
endfunction()
