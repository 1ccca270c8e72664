#pragma once
#include <cstddef>
void Load(const char* path, void* data, size_t size);
void Save(const char* path, const void* data, size_t size);
