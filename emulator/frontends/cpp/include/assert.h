// A kernel's `assert` may go on with a format and its values. rewrite.py gives such a call another
// name, but the preprocessor reads it first. Like the C library's, this header has no guard.
#include_next <assert.h>

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) (bool(__VA_ARGS__) ? void() : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
