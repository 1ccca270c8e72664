// Runs the tests of gtest/gtest.h. One file of a program includes it.
#pragma once
#include <fnmatch.h>

#include "ascdbg/test_events.h"
#include "gtest/gtest.h"

#ifdef ASCDBG_USERS_GTEST
namespace ascdbg::gtest {

struct Listener : testing::EmptyTestEventListener {
    void OnTestStart(const testing::TestInfo& test) override
    {
        twin::TestBegan(0, (std::string(test.test_suite_name()) + "." + test.name()).c_str());
    }
    void OnTestEnd(const testing::TestInfo&) override { twin::TestEnded(); }
};
static bool listens = (testing::UnitTest::GetInstance()->listeners().Append(new Listener), true);

}  // namespace ascdbg::gtest
#else
namespace ascdbg::gtest {

static std::string filter = "*";
static bool lists, runs_disabled;

void read_options(int* count, char** words)
{
    if (const char* given = getenv("GTEST_FILTER")) filter = given;
    int kept = 1;
    for (int index = 1; index < *count; index++) {
        const char* word = words[index];
        if (!strncmp(word, "--gtest_filter=", 15)) filter = word + 15;
        else if (!strcmp(word, "--gtest_list_tests")) lists = true;
        else if (!strcmp(word, "--gtest_also_run_disabled_tests")) runs_disabled = true;
        else if (!strncmp(word, "--gtest_", 8)) fprintf(stderr, "ascdbg: %s has no effect\n", word);
        else words[kept++] = words[index];
    }
    words[*count = kept] = nullptr;
}

static bool matches(const std::string& patterns, const std::string& name)
{
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = patterns.find(':', start);
        if (!fnmatch(patterns.substr(start, end - start).c_str(), name.c_str(), 0)) return true;
    }
    return false;
}

static std::string name_of(const Case& one) { return one.suite + "." + one.name; }

static bool is_chosen(const Case& one)
{
    const size_t dash = filter.find('-');
    const std::string name = name_of(one), wanted = dash ? filter.substr(0, dash) : "*";
    if (!runs_disabled && matches("DISABLED_*:*[./]DISABLED_*", name)) return false;
    return matches(wanted, name) && (dash == std::string::npos || !matches(filter.substr(dash + 1), name));
}

// Suite by suite, in the order in which they first appear.
static std::vector<const Case*> chosen()
{
    for (auto instantiate : registry().instantiations) instantiate();
    std::vector<const Case*> found;
    for (const Case& one : registry().cases) {
        size_t place = found.size();
        while (place && found[place - 1]->suite != one.suite) place--;
        if (is_chosen(one)) found.insert(place ? found.begin() + place : found.end(), &one);
    }
    return found;
}

static void run(const Case& one, uint32_t left, bool is_suite_skipped)
{
    const std::string name = name_of(one);
    printf("[ RUN      ] %s\n", name.c_str());
    twin::TestBegan(left, name.c_str());
    state = {false, false, is_suite_skipped};
    try {
        if (!is_suite_skipped) one.run();
    } catch (const std::exception& error) {
        Report{FAILS, name.c_str(), 0, "It threw an exception"} = testing::Message() << error.what();
    }
    printf("[%s] %s\n", state.failed ? "  FAILED  " : state.skipped ? "  SKIPPED " : "       OK ", name.c_str());
    twin::TestEnded();
}

int run_all()
{
    const std::vector<const Case*> cases = chosen();
    if (lists) {
        for (const Case* one : cases) puts(name_of(*one).c_str());
        return 0;
    }
    if (cases.empty()) fprintf(stderr, "ascdbg: no test matches the filter `%s`\n", filter.c_str());
    for (auto environment : registry().environments) environment->SetUp();
    bool failed = state.failed, is_suite_skipped = false;
    for (size_t first = twin::TestsDone(), index = first; index < cases.size(); index++) {
        const Case& one = *cases[index];
        if (index == first || cases[index - 1]->suite != one.suite) {
            state = {};
            one.set_up();
            failed |= state.failed;
            is_suite_skipped = state.failed || state.skipped;
        }
        run(one, cases.size() - index - 1, is_suite_skipped);
        if (index + 1 == cases.size() || cases[index + 1]->suite != one.suite) one.tear_down();
        failed |= state.failed;
    }
    for (auto environment : registry().environments) environment->TearDown();
    return failed || state.failed;
}

}  // namespace ascdbg::gtest
#endif

// A test's own `main` wins.
__attribute__((weak)) int main(int count, char** words)
{
    testing::InitGoogleTest(&count, words);
    return RUN_ALL_TESTS();
}
