#include "formats/scanner.h"

#include <algorithm>
#include <charconv>

#include "support/utf8.h"

namespace tenfold {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kEscapeLetters = "abfnrtv";
constexpr std::string_view kEscapeValues = "\a\b\f\n\r\t\v";

bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

bool is_word_character(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         c == '.' || c == '-' || c == '+';
}

/// Takes what follows a backslash from the front of `rest`, and returns what it stands for.
char take_escape(std::string_view& rest) {
  const bool hexadecimal = rest.front() == 'x';
  const std::string_view digits = hexadecimal ? rest.substr(1, 2) : rest.substr(0, 3);
  unsigned code = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), code, hexadecimal ? 16 : 8);
  if (error == std::errc()) {
    rest.remove_prefix(end - rest.data());
    return static_cast<char>(code);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const size_t known = kEscapeLetters.find(letter);
  return known == std::string_view::npos ? letter : kEscapeValues[known];
}

std::string escape(std::string_view raw) {
  std::string result;
  for (const char c : raw) {
    if (c == '"' || c == '\\') {
      result += {'\\', c};
    } else if (c >= ' ' && c <= '~') {
      result += c;
    } else if (c == '\n') {
      result += "\\n";
    } else {
      result += text("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return result;
}

/// A comment would swallow the rest of such a text.
bool has_only_carriage_returns(std::string_view text) {
  if (text.find('\n') != text.npos) return false;
  return text.find_first_not_of(" \t\r", text.find('\r')) != text.npos;
}

}  // namespace

Source::Source(std::string_view text, std::string file_name)
    : text_(text), file_(std::make_shared<const std::string>(std::move(file_name))) {
  if (is_utf16(text_)) {
    fail(Code::InvalidArgument, Location::in_file(*file_),
         "this text is in UTF-16, but must be in UTF-8: save it again, or convert it with "
         "`iconv -f UTF-16 -t UTF-8`");
  }
  if (has_only_carriage_returns(text_)) {
    fail(Code::InvalidArgument, Location::in_file(*file_),
         "the lines of this text end in CR, but must end in LF or CRLF: save it again, or convert "
         "it with `tr '\\r' '\\n'`");
  }
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  line_starts_.push_back(0);
  for (size_t end = text_.find('\n'); end != text_.npos; end = text_.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
}

Location Source::location(size_t offset) const {
  const auto next_line = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset);
  return {file_, static_cast<int>(next_line - line_starts_.begin()),
          static_cast<int>(offset - next_line[-1] + 1), nullptr};
}

Scanner::Scanner(const Source& source) : source_(&source), text_(source.text()) {
  skip_space();
}

void Scanner::advance(size_t count) {
  offset_ += count;
  skip_space();
}

void Scanner::skip_space() {
  while (true) {
    while (is_space(peek())) ++offset_;
    if (peek() != '/') return;
    if (rest().starts_with("//")) {
      offset_ = std::min(text_.find('\n', offset_), text_.size());
    } else if (rest().starts_with("/*")) {
      const size_t end = text_.find("*/", offset_ + 2);
      if (end == text_.npos) fail("this comment is never closed");
      offset_ = end + 2;
    } else {
      return;
    }
  }
}

bool Scanner::accept(std::string_view symbol) {
  if (!rest().starts_with(symbol)) return false;
  advance(symbol.size());
  return true;
}

void Scanner::expect(std::string_view symbol) {
  if (!accept(symbol)) fail_expected(excerpt(symbol));
}

bool Scanner::accept_word(std::string_view keyword) {
  return peek_word() == keyword && accept(keyword);
}

std::string_view Scanner::peek_word() const {
  size_t end = offset_;
  while (end < text_.size() && is_word_character(text_[end])) ++end;
  return text_.substr(offset_, end - offset_);
}

std::string_view Scanner::word(std::string_view what) {
  const std::string_view result = peek_word();
  if (result.empty()) fail_expected(what);
  advance(result.size());
  return result;
}

int64_t Scanner::integer() {
  const char* start = text_.data() + offset_;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(start, text_.data() + text_.size(), value);
  if (error == std::errc::result_out_of_range) fail_expected("an integer that fits in 64 bits");
  if (error != std::errc()) fail_expected("an integer");
  advance(end - start);
  return value;
}

size_t Scanner::quoted_length() const {
  for (size_t end = offset_ + 1; end < text_.size(); ++end) {
    if (text_[end] == peek()) return end + 1 - offset_;
    if (text_[end] == '\\') ++end;
  }
  fail("this string is never closed");
}

std::string Scanner::quoted() {
  if (peek() != '"' && peek() != '\'') fail_expected("a string in quotes");
  const size_t length = quoted_length();
  std::string result;
  for (std::string_view body = text_.substr(offset_ + 1, length - 2); !body.empty();) {
    const char c = body.front();
    body.remove_prefix(1);
    result += c == '\\' ? take_escape(body) : c;
  }
  advance(length);
  return result;
}

void Scanner::list(std::string_view close, FunctionRef<void()> read_item) {
  while (!accept(close)) {
    read_item();
    if (!accept(",") && !rest().starts_with(close)) fail_expected(text("',' or '{}'", close));
  }
}

Dims Scanner::integers(std::string_view open, std::string_view close) {
  Dims result;
  expect(open);
  list(close, [&] { result.push_back(integer()); });
  return result;
}

std::string_view Scanner::skip_value() {
  const Scanner start = *this;
  int64_t depth = 0;
  while (!at_end()) {
    const char c = peek();
    const bool closes = c == ')' || c == ']' || c == '}';
    const bool comment = c == '/' && (rest().starts_with("//") || rest().starts_with("/*"));
    const bool space = comment || is_space(c);
    if (depth == 0 && (closes || space || c == ',')) break;
    if (closes) --depth;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (space) {
      skip_space();
    } else {
      offset_ += c == '"' ? quoted_length() : 1;
    }
  }
  if (depth > 0) start.fail("a bracket in this value is never closed");
  if (offset_ == start.offset_) fail_expected("a value");
  const std::string_view value = text_.substr(start.offset_, offset_ - start.offset_);
  skip_space();
  return value;
}

void Scanner::fail_expected(std::string_view what) const {
  if (at_end()) fail("expected {}, but found the end of the text", what);
  fail("expected {}, but found {}", what,
       excerpt(rest().substr(0, std::max<size_t>(peek_word().size(), 1))));
}

std::string quote(std::string_view text) {
  return '"' + escape(text) + '"';
}

std::string excerpt(std::string_view text) {
  constexpr size_t kMaxLength = 60;
  return "'" + escape(text.substr(0, kMaxLength)) + (text.size() > kMaxLength ? "...'" : "'");
}

}  // namespace tenfold
