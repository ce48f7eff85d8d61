#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// Text from a model or from the user, as it may stand in a header.
namespace tenfold::aot {

/// Throws unless C and C++ allow it.
void check_function_name(const std::string& name);
void check_class_name(const std::string& qualified, const std::string& function_name);

/// The parts of "a::b::C".
std::vector<std::string> split_scopes(std::string_view qualified);

/// A function's name from any text, such as a file's stem.
std::string function_name_from(std::string_view text);

std::string in_capitals(std::string name);

/// In double quotes, and safe both as a string literal and within a comment.
std::string c_string(std::string_view text);

/// What follows an array's name in those of its accessors.
inline constexpr std::array<const char*, 3> kAccessorEndings = {"_data", "_size", "_count"};

/// Hands out the ends of identifiers: letters and digits with single underscores between them.
class Suffixes {
 public:
  /// No two are equal but for case, also with one of `endings` after either.
  explicit Suffixes(std::vector<std::string> endings = {});

  /// Empty if the text has no letter or digit.
  std::string take(std::string_view text);

 private:
  std::vector<std::string> endings_;
  std::set<std::string> taken_;
};

}  // namespace tenfold::aot
