// Changes whole numbers, words and lines, so that most inputs get past the syntax.
#include <vector>

#include "mutators/mutator.h"

namespace tenfold::fuzz {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '-';
}

bool is_in_line(char c) {
  return c != '\n';
}

bool is_in_item(char c) {
  return std::string_view(",[]{}()<>\n").find(c) == std::string_view::npos;
}

/// The longest run of characters that `belong`, at or after a random place.
std::string_view random_run(std::string_view input, bool (*belongs)(char), Random& random) {
  size_t start = random() % input.size();
  while (start < input.size() && !belongs(input[start])) ++start;
  size_t end = start;
  while (start > 0 && belongs(input[start - 1])) --start;
  while (end < input.size() && belongs(input[end])) ++end;
  return input.substr(start, end - start);
}

/// `piece` is a view into `input`.
std::string replaced(std::string_view input, std::string_view piece, std::string_view by) {
  return std::string(input).replace(piece.begin() - input.begin(), piece.size(), by);
}

/// Keeps the shapes that a program repeats in step with one another.
std::string replaced_everywhere(std::string_view input, std::string_view piece,
                                std::string_view by) {
  std::string result;
  while (!piece.empty() && input.find(piece) != std::string_view::npos) {
    const size_t start = input.find(piece);
    result.append(input.substr(0, start)).append(by);
    input.remove_prefix(start + piece.size());
  }
  return result.append(input);
}

/// A word that an earlier input had, or one of this input.
std::string other_word(std::string_view input, Random& random) {
  static std::vector<std::string> seen(4096);
  std::string word(random_run(input, is_in_word, random));
  if (random() % 2 == 0) std::swap(word, seen[random() % seen.size()]);
  return word;
}

/// Drops or repeats the piece, with the comma or newline that follows it.
std::string with_count_changed(std::string_view input, std::string_view piece, char separator,
                               Random& random) {
  const size_t start = piece.begin() - input.begin();
  if (random() % 2 == 0) return std::string(input).insert(start, std::string(piece) + separator);
  const bool is_separated = input.substr(start + piece.size()).starts_with(separator);
  return std::string(input).erase(start, piece.size() + (is_separated ? 1 : 0));
}

}  // namespace

std::string mutated(std::string_view input, Random& random) {
  const auto run = [&](bool (*belongs)(char)) { return random_run(input, belongs, random); };
  const auto replace = random() % 3 == 0 ? replaced_everywhere : replaced;
  switch (random() % 8) {
    case 0: return with_count_changed(input, run(is_in_line), '\n', random);
    case 1: return with_count_changed(input, run(is_in_item), ',', random);
    case 2: return replace(input, run(is_in_item), run(is_in_item));
    case 3:
    case 4: return replace(input, run(is_in_word), other_word(input, random));
    default: return replace(input, run(is_digit), std::to_string(telling_integer(random)));
  }
}

}  // namespace tenfold::fuzz
