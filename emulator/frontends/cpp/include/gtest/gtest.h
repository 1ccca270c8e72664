// The part of GoogleTest that kernel tests use. ascdbg/test_main.h runs the tests.
#pragma once
#ifdef ASCDBG_USERS_GTEST
#include_next <gtest/gtest.h>
#else
#include <algorithm>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "ascdbg/test_events.h"

namespace ascdbg::gtest {

template <class T, class = void> constexpr bool is_printable = false;
template <class T> constexpr bool is_printable<T, std::void_t<decltype(std::cout << std::declval<const T&>())>> = true;

template <class T>
void print(std::ostream& stream, const T& value)
{
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) stream << +value;
    else if constexpr (std::is_enum_v<T>) stream << static_cast<int64_t>(value);
    else if constexpr (std::is_pointer_v<T> && !std::is_convertible_v<T, const char*>) stream << (const void*)value;
    else if constexpr (is_printable<T>) stream << std::boolalpha << std::setprecision(9) << value;
    else stream << "an object of " << sizeof value << " bytes";
}

// The outcome of an assertion: what went wrong, if anything.
struct Problem {
    std::string text;
    explicit operator bool() const { return !text.empty(); }
};

template <class A, class B>
Problem unless(bool holds, const char* expected, const A& a, const B& b)
{
    if (holds) return {};
    std::ostringstream text;
    text << "Expected: " << expected << ", actual: ";
    print(text, a);
    text << " vs ";
    print(text, b);
    return {text.str()};
}

// `EXPECT_EQ(pointer, NULL)` gives a number.
template <class Compare, class A, class B>
Problem compare(Compare holds, const char* expected, const A& a, const B& b)
{
    if constexpr (std::is_pointer_v<A> && std::is_integral_v<B>) return compare(holds, expected, a, (A)b);
    else if constexpr (std::is_integral_v<A> && std::is_pointer_v<B>) return compare(holds, expected, (B)a, b);
    else return unless(holds(a, b), expected, a, b);
}

inline Problem near(const char* expected, double a, double b, double error)
{
    return unless(a == b || __builtin_fabs(a - b) <= error, expected, a, b);
}

// Within four units in the last place.
template <class Float, class Bits>
Problem almost_equal(const char* expected, Float a, Float b)
{
    constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
    auto rank = [](Float value) { Bits bits = __builtin_bit_cast(Bits, value); return bits & sign ? -bits : bits | sign; };
    return unless(a == a && b == b && rank(a) - rank(b) + 4 <= 8, expected, a, b);
}

inline Problem strings(bool equal, const char* expected, const char* a, const char* b)
{
    return unless((a && b ? !strcmp(a, b) : a == b) == equal, expected, a ? a : "NULL", b ? b : "NULL");
}

inline struct { bool failed, fatally, skipped; } state;
inline std::vector<std::string> traces;

}  // namespace ascdbg::gtest

namespace testing {

class Message {
public:
    template <class T>
    Message& operator<<(const T& value) { return stream_ << value, *this; }
    Message& operator<<(std::ostream& (*change)(std::ostream&)) { return stream_ << change, *this; }
    std::string GetString() const { return stream_.str(); }
    friend std::ostream& operator<<(std::ostream& stream, const Message& message) { return stream << message.GetString(); }

private:
    std::ostringstream stream_;
};

class AssertionResult {
public:
    explicit AssertionResult(bool holds) : holds_(holds) {}
    operator bool() const { return holds_; }
    template <class T>
    AssertionResult& operator<<(const T& value) { return text_ += (Message() << value).GetString(), *this; }
    const char* message() const { return text_.c_str(); }

private:
    bool holds_;
    std::string text_;
};
inline AssertionResult AssertionSuccess() { return AssertionResult(true); }
inline AssertionResult AssertionFailure() { return AssertionResult(false); }

class Test {
public:
    virtual ~Test() = default;
    static void SetUpTestCase() {}
    static void TearDownTestCase() {}
    static void SetUpTestSuite() {}
    static void TearDownTestSuite() {}
    static bool HasFailure() { return ascdbg::gtest::state.failed; }
    static bool HasFatalFailure() { return ascdbg::gtest::state.fatally; }
    static bool IsSkipped() { return ascdbg::gtest::state.skipped; }
    template <class... Values> static void RecordProperty(const Values&...) {}

    void Run_()
    {
        SetUp();
        if (!HasFatalFailure() && !IsSkipped()) TestBody();
        TearDown();
    }

protected:
    virtual void SetUp() {}
    virtual void TearDown() {}
    virtual void TestBody() = 0;
};

template <class T>
class WithParamInterface {
public:
    using ParamType = T;
    static const T& GetParam() { return *parameter_; }
    static inline const T* parameter_;
};
template <class T> class TestWithParam : public Test, public WithParamInterface<T> {};
template <class T> struct TestParamInfo { T param; size_t index; };

template <class... T>
struct ValueArray {
    std::tuple<T...> values;
    template <class Element>
    operator std::vector<Element>() const
    {
        return std::apply([](const T&... each) { return std::vector<Element>{static_cast<Element>(each)...}; }, values);
    }
};
template <class... T> ValueArray<T...> Values(T... values) { return {{values...}}; }
inline ValueArray<bool, bool> Bool() { return Values(false, true); }
template <class Iterator> auto ValuesIn(Iterator first, Iterator last) { return std::vector(first, last); }
template <class Values> auto ValuesIn(const Values& values) { return ValuesIn(std::begin(values), std::end(values)); }
template <class T>
std::vector<T> Range(T first, T end, T step = 1)
{
    std::vector<T> values;
    for (; first < end; first += step) values.push_back(first);
    return values;
}

class Environment {
public:
    virtual ~Environment() = default;
    virtual void SetUp() {}
    virtual void TearDown() {}
};

}  // namespace testing

namespace ascdbg::gtest {

struct Case {
    std::string suite, name;
    std::function<void()> run;
    void (*set_up)();
    void (*tear_down)();
};

// Made on first use, since the constructors of globals fill it.
struct Registry {
    std::vector<Case> cases;
    std::vector<void (*)()> instantiations;
    std::vector<testing::Environment*> environments;
};
inline Registry& registry() { static Registry one; return one; }

template <class Test>
Case case_of(const char* suite, const char* name) { return {suite, name, [] { std::make_unique<Test>()->Run_(); }, Test::SetUp_, Test::TearDown_}; }
inline bool add(std::vector<Case>& cases, Case one) { return cases.push_back(one), true; }

template <class Fixture>
std::vector<Case>& patterns() { static std::vector<Case> cases; return cases; }

template <class Fixture, class T = typename Fixture::ParamType>
void instantiate(std::string prefix, Same<std::vector<T>> values,
                 Same<std::function<std::string(const testing::TestParamInfo<T>&)>> name = nullptr)
{
    for (const Case& pattern : patterns<Fixture>()) {
        for (size_t index = 0; index < values.size(); index++) {
            Case one = pattern;
            T value = values[index];
            one.suite = (prefix.empty() ? "" : prefix + "/") + one.suite;
            one.name += "/" + (name ? name({value, index}) : std::to_string(index));
            one.run = [value, run = pattern.run] { Fixture::parameter_ = &value, run(); };
            registry().cases.push_back(one);
        }
    }
}

enum Outcome { PASSES, FAILS, STOPS, SKIPS };

// `Report{...} = Message() << ...` is void, so that a function can return it.
struct Report {
    Outcome outcome;
    const char* file;
    int line;
    std::string text;

    void operator=(const testing::Message& message) const
    {
        if (outcome == PASSES) return;
        state.skipped |= outcome == SKIPS, state.failed |= outcome != SKIPS, state.fatally |= outcome == STOPS;
        std::cout << file << ':' << line << (outcome == SKIPS ? ": Skipped\n" : ": Failure\n");
        for (const std::string& part : {text, message.GetString()}) std::cout << part << (part.empty() ? "" : "\n");
        for (const std::string& trace : traces) std::cout << "Trace: " << trace << '\n';
    }
};

struct Trace {
    explicit Trace(const testing::Message& message) { traces.push_back(message.GetString()); }
    ~Trace() { traces.pop_back(); }
};

template <class T>
Problem is(bool wanted, const char* expected, const T& value)
{
    if (static_cast<bool>(value) == wanted) return {};
    if constexpr (std::is_same_v<T, testing::AssertionResult>) return {expected + (": " + std::string(value.message()))};
    else return {expected};
}

void read_options(int* count, char** words);
int run_all();

}  // namespace ascdbg::gtest

namespace testing {
inline void InitGoogleTest(int* count, char** words) { ascdbg::gtest::read_options(count, words); }
inline Environment* AddGlobalTestEnvironment(Environment* one) { return ascdbg::gtest::registry().environments.emplace_back(one); }
}  // namespace testing
inline int RUN_ALL_TESTS() { return ascdbg::gtest::run_all(); }

#define ASCDBG_TEST(suite, name, Fixture, cases)                                                            \
    struct suite##_##name##_Test : Fixture {                                                                \
        __attribute__((nodebug)) static void SetUp_() { SetUpTestCase(), SetUpTestSuite(); }                \
        __attribute__((nodebug)) static void TearDown_() { TearDownTestCase(), TearDownTestSuite(); }       \
        void TestBody() override;                                                                           \
    };                                                                                                      \
    __attribute__((nodebug)) static bool suite##_##name##_added_ =                                          \
        ::ascdbg::gtest::add(::ascdbg::gtest::cases, ::ascdbg::gtest::case_of<suite##_##name##_Test>(#suite, #name)); \
    void suite##_##name##_Test::TestBody()
#define TEST(suite, name) ASCDBG_TEST(suite, name, ::testing::Test, registry().cases)
#define TEST_F(suite, name) ASCDBG_TEST(suite, name, suite, registry().cases)
#define TEST_P(suite, name) ASCDBG_TEST(suite, name, suite, patterns<suite>())
#define INSTANTIATE_TEST_SUITE_P(prefix, suite, ...)                                                        \
    static bool prefix##_##suite##_instantiated_ = ::ascdbg::gtest::registry().instantiations.emplace_back( \
        [] { ::ascdbg::gtest::instantiate<suite>(#prefix, __VA_ARGS__); })
#define INSTANTIATE_TEST_CASE_P INSTANTIATE_TEST_SUITE_P

#define ASCDBG_REPORT(outcome, text) \
    ::ascdbg::gtest::Report{::ascdbg::gtest::outcome, __FILE__, __LINE__, text} = ::testing::Message()
#define SUCCEED() ASCDBG_REPORT(PASSES, "")
#define ADD_FAILURE() ASCDBG_REPORT(FAILS, "Failed")
#define FAIL() return ASCDBG_REPORT(STOPS, "Failed")
#define GTEST_FAIL FAIL
#define GTEST_SKIP() return ASCDBG_REPORT(SKIPS, "")
#define ASCDBG_TRACE_AT(line) trace_##line##_
#define ASCDBG_TRACE(line) ASCDBG_TRACE_AT(line)
#define SCOPED_TRACE(text) ::ascdbg::gtest::Trace ASCDBG_TRACE(__LINE__)(::testing::Message() << (text))

// The `switch` keeps a following `else` with the user's own `if`.
#define ASCDBG_IF(...) switch (0) default: if (auto problem_ = ::ascdbg::gtest::__VA_ARGS__; !problem_) {} else
#define ASCDBG_EXPECT(...) ASCDBG_IF(__VA_ARGS__) ASCDBG_REPORT(FAILS, problem_.text)
#define ASCDBG_ASSERT(...) ASCDBG_IF(__VA_ARGS__) return ASCDBG_REPORT(STOPS, problem_.text)

#define EXPECT_TRUE(...) ASCDBG_EXPECT(is(true, "Expected to be true: " #__VA_ARGS__, (__VA_ARGS__)))
#define EXPECT_FALSE(...) ASCDBG_EXPECT(is(false, "Expected to be false: " #__VA_ARGS__, (__VA_ARGS__)))
#define EXPECT_EQ(a, b) ASCDBG_EXPECT(compare(std::equal_to<>(), #a " == " #b, a, b))
#define EXPECT_NE(a, b) ASCDBG_EXPECT(compare(std::not_equal_to<>(), #a " != " #b, a, b))
#define EXPECT_LT(a, b) ASCDBG_EXPECT(compare(std::less<>(), #a " < " #b, a, b))
#define EXPECT_LE(a, b) ASCDBG_EXPECT(compare(std::less_equal<>(), #a " <= " #b, a, b))
#define EXPECT_GT(a, b) ASCDBG_EXPECT(compare(std::greater<>(), #a " > " #b, a, b))
#define EXPECT_GE(a, b) ASCDBG_EXPECT(compare(std::greater_equal<>(), #a " >= " #b, a, b))
#define EXPECT_NEAR(a, b, error) ASCDBG_EXPECT(near(#a " within " #error " of " #b, a, b, error))
#define EXPECT_FLOAT_EQ(a, b) ASCDBG_EXPECT(almost_equal<float, uint32_t>(#a " == " #b, a, b))
#define EXPECT_DOUBLE_EQ(a, b) ASCDBG_EXPECT(almost_equal<double, uint64_t>(#a " == " #b, a, b))
#define EXPECT_STREQ(a, b) ASCDBG_EXPECT(strings(true, #a " == " #b, a, b))
#define EXPECT_STRNE(a, b) ASCDBG_EXPECT(strings(false, #a " != " #b, a, b))

#define ASSERT_TRUE(...) ASCDBG_ASSERT(is(true, "Expected to be true: " #__VA_ARGS__, (__VA_ARGS__)))
#define ASSERT_FALSE(...) ASCDBG_ASSERT(is(false, "Expected to be false: " #__VA_ARGS__, (__VA_ARGS__)))
#define ASSERT_EQ(a, b) ASCDBG_ASSERT(compare(std::equal_to<>(), #a " == " #b, a, b))
#define ASSERT_NE(a, b) ASCDBG_ASSERT(compare(std::not_equal_to<>(), #a " != " #b, a, b))
#define ASSERT_LT(a, b) ASCDBG_ASSERT(compare(std::less<>(), #a " < " #b, a, b))
#define ASSERT_LE(a, b) ASCDBG_ASSERT(compare(std::less_equal<>(), #a " <= " #b, a, b))
#define ASSERT_GT(a, b) ASCDBG_ASSERT(compare(std::greater<>(), #a " > " #b, a, b))
#define ASSERT_GE(a, b) ASCDBG_ASSERT(compare(std::greater_equal<>(), #a " >= " #b, a, b))
#define ASSERT_NEAR(a, b, error) ASCDBG_ASSERT(near(#a " within " #error " of " #b, a, b, error))
#define ASSERT_FLOAT_EQ(a, b) ASCDBG_ASSERT(almost_equal<float, uint32_t>(#a " == " #b, a, b))
#define ASSERT_DOUBLE_EQ(a, b) ASCDBG_ASSERT(almost_equal<double, uint64_t>(#a " == " #b, a, b))
#define ASSERT_STREQ(a, b) ASCDBG_ASSERT(strings(true, #a " == " #b, a, b))
#define ASSERT_STRNE(a, b) ASCDBG_ASSERT(strings(false, #a " != " #b, a, b))
#define ASSERT_NO_FATAL_FAILURE(...) \
    ASCDBG_ASSERT(is(false, "A fatal failure in " #__VA_ARGS__, ([&] { __VA_ARGS__; }(), ::testing::Test::HasFatalFailure())))
#endif
