ascendc_library(others STATIC other.cpp)
ascendc_compile_definitions(others PRIVATE -DCOUNT=1)

set(KERNELS ${SOURCES}/halve/op_kernel/halve.cpp)
ascendc_library(kernels STATIC ${KERNELS})
ascendc_include_directories(kernels PRIVATE ${SOURCES}/shared)
ascendc_compile_definitions(kernels PRIVATE -DCOUNT=16 DIVISOR=2)
ascendc_compile_options(kernels PRIVATE --cce-auto-sync=off)
