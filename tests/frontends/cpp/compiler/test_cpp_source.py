import pytest

from emulator.frontends.cpp.compiler.rewrite import rewrite
from emulator.frontends.cpp.compiler.source import Source


@pytest.fixture
def source(tmp_path):
    def make(text):
        (tmp_path / "a.asc").write_text(text, "utf-8")
        return Source(tmp_path / "a.asc")

    return make


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n::k<A<(1>2)>>\n<<<8, s>>>(x);", "ASCDBG_LAUNCH((n::k<A<(1>2)>>),8,s)(x);"),
        ("k<<<get<int>()>>>\n(x);", "ASCDBG_LAUNCH((k),get<int>())(x);"),
        (
            "static __ubuf__ T a[N][2], b[f(x[1])];",
            "__ubuf__T(&a)[N][2]=ASCDBG_ARRAY(_InU,a),(&b)[f(x[1])]=ASCDBG_ARRAY(_InU,b);",
        ),
        ("extern __cbuf__ half x[];", "__cbuf__half(&x)[]=ASCDBG_ARRAY(_InL,x);"),
        ("f((__ca__ half*)0);", "f((half*)(_InA)0);"),
        ("reinterpret_cast<__ubuf__ int*>(n);", "_In_cast<_InU,int*>(n);"),
        ('assert(f(a) > 0, "%d", a);', 'ascendc_assert(f(a)>0,"%d",a);'),
        (
            "#define __aicore__ [aicore]\ninline [ host, aicore ] T f();",
            "#define__aicore__inlineTf();",
        ),
    ],
)
def test_extensions_become_cpp_on_the_same_lines(source, text, expected):
    rewritten = rewrite(source(text))
    assert "".join(rewritten.split()) == expected
    assert rewritten.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        'puts("k<<<1>>>(x)"); // __ubuf__ int a[4];',
        "void f(__ubuf__ int a[4], __ubuf__ int*) noexcept;",
        'assert(strcmp(a, "b") == 0);',
        "__ubuf__ half* rows[16];",
        "n = counts[aicore]; [aicore]() {};",
        "n = sizeof(__ubuf__ int*) + 1'000;",
    ],
)
def test_other_text_is_left_alone(source, text):
    assert rewrite(source(text)) == text


@pytest.mark.parametrize("macro", ["__CCE_KT_TEST__", "ASCENDC_CPU_DEBUG"])
def test_a_register_scope_that_is_hidden_from_the_twin_runs(source, macro):
    scope = f"#ifndef {macro}\n    __VEC_SCOPE__ {{ Add(a, b, c, all); }}\n#endif\n"
    assert rewrite(source(scope)).split() == ["#if", "1", *scope.split()[2:]]
    for other in (
        scope.replace("#endif", "#else\nf();\n#endif"),
        scope.replace("__VEC_SCOPE__", ""),
    ):
        assert rewrite(source(other)) == other


def test_a_statement_is_one_stop_however_many_lines_it_takes(source):
    lines = source("void f()\n{\n  g(1,\n    2);\n  int a =\n    3;\n  if (a)\n    g();\n}\n")
    assert [lines.statement_line(n) for n in range(3, 10)] == [3, 3, 5, 5, 7, 8, 9]


def test_columns_count_characters(source):
    assert source("/* 注释 */ Add(a, b);").underline(1, 14) == (9, 18)
