#include "data_utils.h"

#include <fcntl.h>
#include <unistd.h>

// System calls, which see only memory that is really there.
void Load(const char* path, void* data, size_t size)
{
    int file = open(path, O_RDONLY);
    read(file, data, size);
    close(file);
}

void Save(const char* path, const void* data, size_t size)
{
    int file = creat(path, 0644);
    write(file, data, size);
    close(file);
}
