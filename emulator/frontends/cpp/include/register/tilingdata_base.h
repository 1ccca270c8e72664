// The host's side of a tiling struct: private fields behind `set_x` and `get_x`.
#pragma once
#include <cstdint>
#include <cstring>

#define BEGIN_TILING_DATA_DEF(Name)                                         \
    struct alignas(8) Name {                                                \
        size_t GetDataSize() const { return sizeof *this; }                 \
        void SaveToBuffer(void* buffer, size_t capacity) const              \
        {                                                                   \
            if (capacity >= sizeof *this) memcpy(buffer, this, sizeof *this); \
        }
#define TILING_DATA_FIELD_DEF(Type, name)                                   \
    Type name##_{};                                                         \
    void set_##name(Type value_) { name##_ = value_; }                      \
    Type get_##name() const { return name##_; }
#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                        \
    Type name##_[count]{};                                                  \
    void set_##name(const Type* values_) { memcpy(name##_, values_, sizeof name##_); } \
    Type* get_##name() { return name##_; }
#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) alignas(8) Type name;
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(...)
