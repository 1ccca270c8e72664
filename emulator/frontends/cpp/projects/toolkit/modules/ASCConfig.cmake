# What `find_package(ASC)` finds: the language, and the functions that declare kernel libraries.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")

function(ascendc_library target kind)
    add_library(${target} STATIC ${ARGN})
    if(NOT CMAKE_ASC_COMPILER_LOADED)
        set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
    else()
        set_source_files_properties(${ARGN} PROPERTIES LANGUAGE ASC)
    endif()
    if(SOC_VERSION)
        target_compile_options(${target} PRIVATE --npu-arch=${SOC_VERSION})
    endif()
endfunction()

function(ascendc_compile_definitions)
    target_compile_definitions(${ARGV})
endfunction()

function(ascendc_compile_options)
    target_compile_options(${ARGV})
endfunction()

function(ascendc_include_directories)
    target_include_directories(${ARGV})
endfunction()
