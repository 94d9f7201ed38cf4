# Sets PROF_CPU, which chooses among the files of each CPU type, or refuses the platform by name.
include(CheckSymbolExists)

function(prof_refuse_platform name)
  message(FATAL_ERROR "libprof does not support ${name}. It needs Linux with glibc, "
                      "on 64-bit little-endian x86_64 or aarch64.")
endfunction()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  prof_refuse_platform("${CMAKE_SYSTEM_NAME}")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(PROF_CPU x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|ARM64|arm64)$")
  set(PROF_CPU aarch64)
else()
  prof_refuse_platform("the CPU type ${CMAKE_SYSTEM_PROCESSOR}")
endif()

# The compiler's flags can ask for another ABI than the machine's.
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  prof_refuse_platform("32-bit programs on ${PROF_CPU}")
endif()
if(CMAKE_C_BYTE_ORDER STREQUAL "BIG_ENDIAN")
  prof_refuse_platform("big-endian ${PROF_CPU}")
endif()
check_symbol_exists(__GLIBC__ limits.h PROF_HAS_GLIBC)
if(NOT PROF_HAS_GLIBC)
  prof_refuse_platform("a C library other than glibc, such as musl")
endif()

include_directories(${PROJECT_SOURCE_DIR}/src/record/unwind/${PROF_CPU})
