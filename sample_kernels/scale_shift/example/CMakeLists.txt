cmake_minimum_required(VERSION 3.16)
set(CMAKE_ASC_ARCHITECTURES dav-2201 CACHE STRING "dav-2201 or dav-3510")
find_package(ASC REQUIRED)
project(scale_shift LANGUAGES ASC CXX)

add_executable(demo main.asc)
target_include_directories(demo PRIVATE ../op_kernel)
target_compile_definitions(demo PRIVATE TOTAL=500)
