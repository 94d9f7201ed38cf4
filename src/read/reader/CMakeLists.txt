set(sources
  ../../common/base/arena.c ../../common/base/number_map.c ../../common/text/match.c
  ../../common/text/quantity.c
  code.c decoder.c definitions.c diagnose.c event_text.c events.c filter.c grouping.c
  heap_events.c heap_ledger.c
  input.c input_queue.c intern.c
  perf_maps.c
  interpreter.c memory.c profile.c range_set.c reader.c recordings.c report.c
  scanner.c span_events.c span_table.c store.c stream.c symbol_name.c times.c totals.c views.c)
set(libraries "")
set(include_dirs "")

# Uses the sources WITH if pkg-config has the modules, and else those WITHOUT. The prefix keeps
# the cached results apart from a parent project's, such as ZLIB_FOUND.
macro(prof_reader_feature name description)
  cmake_parse_arguments(feature "" "" "MODULES;WITH;WITHOUT" ${ARGN})
  option(PROF_WITH_${name} "${description}" ON)
  if(PROF_WITH_${name})
    pkg_check_modules(PROF_${name} QUIET ${feature_MODULES})
  endif()
  if(PROF_WITH_${name} AND PROF_${name}_FOUND)
    set(PROF_HAS_${name} ON CACHE INTERNAL "")
    list(APPEND sources ${feature_WITH})
    list(APPEND libraries ${PROF_${name}_LDFLAGS})
    list(APPEND include_dirs ${PROF_${name}_INCLUDE_DIRS})
  else()
    set(PROF_HAS_${name} OFF CACHE INTERNAL "")
    list(APPEND sources ${feature_WITHOUT})
    string(REPLACE ";" " and " modules "${feature_MODULES}")
    message(STATUS "Without ${modules}, this is off: ${description}")
  endif()
endmacro()

prof_reader_feature(ZLIB "reading gzip logs" MODULES zlib WITH gzip.c WITHOUT gzip_missing.c)
prof_reader_feature(ZSTD "reading zstd logs" MODULES libzstd WITH zstd.c WITHOUT zstd_missing.c)
prof_reader_feature(LIBDW "source lines and inlined calls" MODULES libdw libelf
                    WITH debug_files.c debug_info_libdw.c dwarf_index.c
                    WITHOUT debug_info_missing.c)

option(PROF_WITH_LIBIBERTY "demangling Rust names, besides C++" ON)
find_library(PROF_LIBIBERTY NAMES iberty_pic iberty)
find_path(PROF_LIBIBERTY_INCLUDE libiberty/demangle.h)
find_library(PROF_CXX_RUNTIME NAMES libstdc++.so.6)
set(PROF_HAS_LIBIBERTY OFF CACHE INTERNAL "")
if(PROF_WITH_LIBIBERTY AND PROF_LIBIBERTY AND PROF_LIBIBERTY_INCLUDE)
  set(PROF_HAS_LIBIBERTY ON CACHE INTERNAL "")
  list(APPEND sources demangle_libiberty.c)
  list(APPEND libraries ${PROF_LIBIBERTY})
  list(APPEND include_dirs ${PROF_LIBIBERTY_INCLUDE})
elseif(PROF_CXX_RUNTIME)
  message(STATUS "Without libiberty, this is off: demangling Rust names")
  list(APPEND sources demangle_runtime.c)
  list(APPEND libraries ${PROF_CXX_RUNTIME})
else()
  message(STATUS "Without libiberty or libstdc++, this is off: demangling C++ and Rust names")
  list(APPEND sources demangle_missing.c)
endif()

prof_add_part(reader ${sources})
target_include_directories(prof-part-reader SYSTEM PRIVATE ${include_dirs})
prof_add_library(prof-reader ALIAS reader VERSION_SCRIPT ${CMAKE_CURRENT_SOURCE_DIR}/reader.map
                 PARTS reader format segment-file segment-list units LINK ${libraries})
