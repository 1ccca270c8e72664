set(SOURCES ${PROJECT_SOURCE_DIR}/csrc)
add_subdirectory(csrc)
