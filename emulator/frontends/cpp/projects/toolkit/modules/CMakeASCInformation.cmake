set(CMAKE_ASC_FLAGS_RELEASE_INIT -DNDEBUG)
set(CMAKE_ASC_FLAGS_INIT "$ENV{ASCFLAGS}")
cmake_initialize_per_config_variable(CMAKE_ASC_FLAGS "")
if(CMAKE_ASC_ARCHITECTURES)
    string(APPEND CMAKE_ASC_FLAGS " --npu-arch=${CMAKE_ASC_ARCHITECTURES}")
endif()

# CMake wants a rule for each step, though none is run.
foreach(step COMPILE_OBJECT LINK_EXECUTABLE CREATE_STATIC_LIBRARY CREATE_SHARED_LIBRARY CREATE_SHARED_MODULE)
    set(CMAKE_ASC_${step} "<CMAKE_ASC_COMPILER>")
endforeach()
