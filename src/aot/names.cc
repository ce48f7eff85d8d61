#include "aot/names.h"

#include <algorithm>
#include <array>

#include "formats/scanner.h"
#include "support/fail.h"

namespace tenfold::aot {
namespace {

/// The keywords of C and C++, and names that compilers, the header or the object use.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class compl concept const const_cast consteval constexpr constinit continue co_await"
    " co_return co_yield decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual"
    " void volatile wchar_t while xor xor_eq"
    " linux unix NULL offsetof size_t std main memcpy memmove memset ";

/// A function with such a name would take the place of the C library's in the whole program.
/// The mathematical ones also come with an "f" or an "l" at the end.
constexpr std::string_view kMathFunctions =
    " acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cexp cimag clog conj copysign cos"
    " cosh cpow creal csqrt erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp"
    " gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb"
    " lrint lround modf nan nearbyint nextafter pow remainder remquo rint round scalbn sin sincos"
    " sinh sqrt tan tanh tgamma trunc y0 y1 yn ";
constexpr std::string_view kOtherLibraryNames =
    " abort abs accept access assert bind bsearch calloc clock close complex connect div errno exit"
    " free index isfinite labs link listen malloc memcmp open pause pipe poll printf puts qsort "
    "raise"
    " rand random read realloc recv remove rename select send signal signbit sleep srand stat sync"
    " system time times truncate wait write"
    " tenfold tenfold_c64 tenfold_c128 tenfold_parallel_for tenfold_pool tenfold_task ";

constexpr size_t kLongestSuffix = 200;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_letter_or_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_among(const std::string& name, std::string_view list) {
  return list.find(" " + name + " ") != std::string_view::npos;
}

bool is_free_identifier(const std::string& name) {
  return !name.empty() && !is_digit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return c == '_' || is_letter_or_digit(c); }) &&
         !is_among(name, kReserved);
}

bool is_free_function_name(const std::string& name) {
  if (!is_free_identifier(name) || is_among(name, kOtherLibraryNames)) return false;
  const bool has_type_letter = name.ends_with('f') || name.ends_with('l');
  return !is_among(name, kMathFunctions) &&
         !(has_type_letter && is_among(name.substr(0, name.size() - 1), kMathFunctions));
}

std::string words_of(std::string_view text) {
  std::string words;
  for (const char c : text.substr(0, kLongestSuffix)) {
    if (is_letter_or_digit(c)) {
      words += c;
    } else if (!words.empty() && words.back() != '_') {
      words += '_';
    }
  }
  if (words.ends_with('_')) words.pop_back();
  return words;
}

}  // namespace

void check_function_name(const std::string& name) {
  if (is_free_function_name(name)) return;
  fail(Code::InvalidArgument, {},
       "the function's name is {}, but must be an identifier that C, C++ and their libraries leave "
       "free",
       excerpt(name));
}

void check_class_name(const std::string& qualified, const std::string& function_name) {
  const std::vector<std::string> parts = split_scopes(qualified);
  if (!std::ranges::all_of(parts, is_free_identifier)) {
    fail(Code::InvalidArgument, {}, "the class's name is {}, but must be like Name or space::Name",
         excerpt(qualified));
  }
  if (parts.size() == 1 && !is_free_function_name(parts[0])) {
    fail(Code::InvalidArgument, {}, "the class's name is {}, which is taken: put it in a namespace",
         excerpt(qualified));
  }
  const auto is_function = [&](const char* ending) { return parts[0] == function_name + ending; };
  if (std::ranges::none_of(std::array{"", "_parallel", "_supported", "_error"}, is_function))
    return;
  fail(Code::InvalidArgument, {}, "the class's name is {}, but must not start with the function's",
       excerpt(qualified));
}

std::vector<std::string> split_scopes(std::string_view qualified) {
  constexpr std::string_view kSeparator = "::";
  if (qualified.starts_with(kSeparator)) qualified.remove_prefix(kSeparator.size());
  std::vector<std::string> parts;
  while (true) {
    const size_t end = qualified.find(kSeparator);
    parts.emplace_back(qualified.substr(0, end));
    if (end == std::string_view::npos) return parts;
    qualified.remove_prefix(end + kSeparator.size());
  }
}

std::string function_name_from(std::string_view text) {
  const std::string words = words_of(text);
  if (words.empty()) return "model";
  return is_free_function_name(words) ? words : "model_" + words;
}

std::string in_capitals(std::string name) {
  for (char& c : name) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return name;
}

std::string c_string(std::string_view content) {
  std::string result = "\"";
  for (const char c : content) {
    const char previous = result.back();
    const bool opens_or_ends_comment =
        (previous == '/' && c == '*') || (previous == '*' && c == '/');
    const bool may_start_trigraph = previous == '?' && c == '?';
    if (c < ' ' || c > '~' || c == '"' || c == '\\' || opens_or_ends_comment ||
        may_start_trigraph) {
      result += text("\\{:03o}", static_cast<unsigned char>(c));
    } else {
      result += c;
    }
  }
  return result + '"';
}

Suffixes::Suffixes(std::vector<std::string> endings) : endings_(std::move(endings)) {
  // "arg" with such an ending is taken already.
  for (const std::string& ending : endings_) taken_.insert(in_capitals(words_of(ending)));
  endings_.emplace_back();
}

std::string Suffixes::take(std::string_view name) {
  std::string words = words_of(name);
  if (words.empty()) return words;
  std::string suffix = words;
  const auto is_taken = [&](const std::string& ending) {
    return taken_.contains(in_capitals(suffix + ending));
  };
  for (int number = 1; std::ranges::any_of(endings_, is_taken); ++number)
    suffix = text("{}_{}", words, number);
  for (const std::string& ending : endings_) taken_.insert(in_capitals(suffix + ending));
  return suffix;
}

}  // namespace tenfold::aot
