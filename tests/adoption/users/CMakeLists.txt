cmake_minimum_required(VERSION 3.18)
project(user C)
enable_testing()

if(LIBPROF_URL)
  include(FetchContent)
  FetchContent_Declare(prof GIT_REPOSITORY ${LIBPROF_URL} GIT_TAG main)
  FetchContent_MakeAvailable(prof)
else()
  find_package(prof REQUIRED)
endif()

add_executable(shared_user main_job.c)
target_link_libraries(shared_user prof::prof prof::reader)

add_executable(static_user main_job.c)
target_link_libraries(static_user prof::prof-static prof::reader-static)
