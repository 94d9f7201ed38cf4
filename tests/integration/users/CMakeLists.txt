cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(prof REQUIRED)

add_executable(shared_user main_job.c)
target_link_libraries(shared_user prof::prof prof::reader)

add_executable(static_user main_job.c)
target_link_libraries(static_user prof::prof-static prof::reader-static)
