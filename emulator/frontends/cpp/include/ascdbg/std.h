// `AscendC::Std`: the C++ library's names, and those that the vendor adds or defines otherwise.
#pragma once
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "ascdbg/tensors.h"
#include "c_api/asc_simd.h"

namespace AscendC::Std {

using namespace std;
using ::max, ::min;

template <class T> T abs(T value) { return std::abs(value); }
template <class T> T sqrt(T value) { return ::sqrt(value); }
template <class A, class B> constexpr auto divide(A a, B b) { return a / b; }
template <class A, class B> constexpr auto ceil_division(A a, B b) { return (a + b - 1) / b; }
template <class A, class B> constexpr auto ceil_align(A a, B b) { return ceil_division(a, b) * b; }

template <size_t value> using Int = integral_constant<size_t, value>;
template <class A, class B> using IsSame = bool_constant<is_same_v<A, B>>;
template <class A, class B> using IsNotSame = bool_constant<!is_same_v<A, B>>;
template <class T> using remove_cvref = remove_cv<remove_reference_t<T>>;
template <class T> using remove_cvref_t = typename remove_cvref<T>::type;

template <class T, class... Others> constexpr bool is_one_of_v = (is_same_v<T, Others> || ...);
template <class... Types> struct is_one_of : bool_constant<is_one_of_v<Types...>> {};
template <class T, T value, T... others> constexpr bool is_one_of_value_v = ((value == others) || ...);
template <class T, T... values> struct is_one_of_value : bool_constant<is_one_of_value_v<T, values...>> {};

template <class T> constexpr bool is_floating_point_v = is_one_of_v<remove_cv_t<T>, half, float, double, long double>;
template <class T> struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <class T> constexpr bool is_integral_v = std::is_integral_v<T>;
template <class T, T value> constexpr bool is_integral_v<integral_constant<T, value>> = true;
template <class T> struct is_integral : bool_constant<is_integral_v<T>> {};
template <class T> struct is_referenceable : is_reference<add_lvalue_reference_t<T>> {};

template <auto wanted, class T> constexpr bool holds_ = false;
template <auto wanted, class T, T value> constexpr bool holds_<wanted, integral_constant<T, value>> = value == wanted;
template <auto wanted, class T> struct is_constant : bool_constant<holds_<wanted, remove_cvref_t<T>>> {};

template <class T, class = void> constexpr bool is_tuple_v = false;
template <class T> constexpr bool is_tuple_v<T, void_t<decltype(tuple_size<T>::value)>> = true;
template <class T> struct is_tuple : bool_constant<is_tuple_v<T>> {};

}  // namespace AscendC::Std
