#include "formats/hlo/notations.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

#include "formats/hlo/literals.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::hlo {
namespace {

constexpr std::string_view kFlagNames[] = {"false", "true"};
constexpr std::string_view kOrderingNames[] = {"FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"};
constexpr std::string_view kOrderNames[] = {"PARTIAL", "TOTAL"};
constexpr std::string_view kPrecisionNames[] = {"default", "high", "highest"};

bool all_equal(const Dims& values, int64_t wanted) {
  return std::count(values.begin(), values.end(), wanted) == std::ssize(values);
}

int64_t read_one_of(Scanner& in, std::span<const std::string_view> names) {
  const std::string_view word = in.peek_word();
  const auto same_letter = [](char a, char b) { return std::tolower(a) == std::tolower(b); };
  for (int64_t i = 0; i < std::ssize(names); ++i) {
    if (std::equal(word.begin(), word.end(), names[i].begin(), names[i].end(), same_letter)) {
      in.advance(word.size());
      return i;
    }
  }
  in.fail_expected("one of " + join_text(names, ", "));
}

void read_integer(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  attributes.set({spelling.key, in.integer()});
}

std::string write_integer(const Attributes& attributes, const Spelling& spelling) {
  return std::to_string(attributes.integer(spelling.key));
}

void read_flag(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  attributes.set({spelling.key, read_one_of(in, kFlagNames)});
}

std::string write_flag(const Attributes& attributes, const Spelling& spelling) {
  return attributes.flag(spelling.key) ? "true" : "false";
}

void read_choice(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  attributes.set({spelling.key, read_one_of(in, spelling.choices)});
}

std::string write_choice(const Attributes& attributes, const Spelling& spelling) {
  return std::string(spelling.choices[attributes.integer(spelling.key)]);
}

void read_real(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  attributes.set({spelling.key, std::bit_cast<double>(read_number(in, ElementType::F64))});
}

std::string write_real(const Attributes& attributes, const Spelling& spelling) {
  return text("{}", attributes.real(spelling.key));
}

void read_text(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  attributes.set({spelling.key, in.peek() == '{' ? std::string(in.skip_value()) : in.quoted()});
}

std::string write_text(const Attributes& attributes, const Spelling& spelling) {
  return quote(attributes.text(spelling.key));
}

/// What does not look like one is quoted, so that it stays text.
std::string write_sharding(const Attributes& attributes, const Spelling& spelling) {
  const std::string& sharding = attributes.text(spelling.key);
  constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyzT0123456789_,=< {}[]()";
  if (!sharding.starts_with('{') || sharding.find_first_not_of(kAlphabet) != std::string::npos)
    return quote(sharding);
  int64_t depth = 0;
  for (size_t i = 0; i < sharding.size(); ++i) {
    depth += std::ranges::count("{[(", sharding[i]) - std::ranges::count(")]}", sharding[i]);
    if ((depth == 0) != (i + 1 == sharding.size())) return quote(sharding);
  }
  return sharding;
}

void read_list(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  attributes.set({spelling.key, in.integers("{", "}")});
}

std::string write_list(const Attributes& attributes, const Spelling& spelling) {
  return text("{{{}}}", join_text(attributes.list(spelling.key), ","));
}

void read_one_axis(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  const Scanner start = in;
  const Dims axes = in.integers("{", "}");
  if (axes.size() != 1) start.fail("{} lists {} axes, but needs one", spelling.name, axes.size());
  attributes.set({spelling.key, axes.front()});
}

std::string write_one_axis(const Attributes& attributes, const Spelling& spelling) {
  return text("{{{}}}", attributes.integer(spelling.key));
}

// Any ordering but the total one follows from the operands' type.
void read_ordering(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  attributes.set({spelling.key, read_one_of(in, kOrderingNames) == 1});
}

std::string write_ordering(const Attributes& attributes, const Spelling& spelling) {
  return std::string(kOrderingNames[attributes.flag(spelling.key) ? 1 : 0]);
}

// Newer XLA says the same with `order`. It is written as `type`, which every version reads.
void read_order(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  if (read_one_of(in, kOrderNames) == 1) attributes.set({spelling.key, true});
}

std::string write_order(const Attributes& /*attributes*/, const Spelling& spelling) {
  return spelling.absent;
}

void read_precisions(Scanner& in, const Spelling& /*spelling*/, Attributes& attributes) {
  in.expect("{");
  if (in.accept("}")) return;
  attributes.set({Attr::LhsPrecision, read_one_of(in, kPrecisionNames)});
  in.expect(",");
  attributes.set({Attr::RhsPrecision, read_one_of(in, kPrecisionNames)});
  in.expect("}");
}

std::string write_precisions(const Attributes& attributes, const Spelling& /*spelling*/) {
  return text("{{{},{}}}", kPrecisionNames[attributes.integer(Attr::LhsPrecision)],
              kPrecisionNames[attributes.integer(Attr::RhsPrecision)]);
}

void read_ranges(Scanner& in, const Spelling& /*spelling*/, Attributes& attributes) {
  Dims starts;
  Dims limits;
  Dims strides;
  in.expect("{");
  in.list("}", [&] {
    in.expect("[");
    starts.push_back(in.integer());
    in.expect(":");
    limits.push_back(in.integer());
    strides.push_back(in.accept(":") ? in.integer() : 1);
    in.expect("]");
  });
  attributes.set({Attr::Starts, starts});
  attributes.set({Attr::Limits, limits});
  attributes.set({Attr::Strides, strides});
}

std::string write_ranges(const Attributes& attributes, const Spelling& /*spelling*/) {
  const Dims& starts = attributes.list(Attr::Starts);
  const Dims& limits = attributes.list(Attr::Limits);
  const Dims& strides = attributes.list(Attr::Strides);
  const auto range = [&](size_t i) {
    if (strides[i] == 1) return text("[{}:{}]", starts[i], limits[i]);
    return text("[{}:{}:{}]", starts[i], limits[i], strides[i]);
  };
  return text("{{{}}}", join_text(sequence(std::ssize(starts)), ", ", range));
}

/// Takes the x between two axes, unless it starts a name on the next line.
bool accept_axis_separator(Scanner& in, const char* value_end) {
  return in.rest().data() < value_end && in.accept("x");
}

const char* end_of_word(const Scanner& in) {
  return in.rest().data() + in.peek_word().size();
}

// A scalar has no axes to pad, which is written {}.
void read_padding(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  if (in.accept("{}")) return;
  const bool has_interior = spelling.op == Op::Pad;
  const char* end = end_of_word(in);
  Dims low;
  Dims high;
  Dims interior;
  do {
    low.push_back(in.integer());
    in.expect("_");
    high.push_back(in.integer());
    if (has_interior)
      interior.push_back(in.rest().data() < end && in.accept("_") ? in.integer() : 0);
  } while (accept_axis_separator(in, end));
  attributes.set({Attr::PadLow, low});
  attributes.set({Attr::PadHigh, high});
  attributes.set({Attr::PadInterior, interior});
}

std::string write_padding(const Attributes& attributes, const Spelling& /*spelling*/) {
  const Dims& low = attributes.list(Attr::PadLow);
  const Dims& high = attributes.list(Attr::PadHigh);
  const Dims& interior = attributes.list(Attr::PadInterior);
  if (low.empty()) return "{}";
  const bool has_interior = !all_equal(interior, 0);
  return join_text(sequence(std::ssize(low)), "x", [&](size_t i) {
    if (has_interior) return text("{}_{}_{}", low[i], high[i], interior[i]);
    return text("{}_{}", low[i], high[i]);
  });
}

struct WindowPart {
  std::string_view name;
  Attr key;
  int64_t neutral;
};

// "pad" stands for both PadLow and PadHigh.
constexpr WindowPart kWindowParts[] = {
    {"size", Attr::WindowSize, -1},
    {"stride", Attr::Strides, 1},
    {"pad", Attr::PadLow, 0},
    {"pad", Attr::PadHigh, 0},
    {"lhs_dilate", Attr::BaseDilation, 1},
    {"rhs_dilate", Attr::WindowDilation, 1},
    {"rhs_reversal", Attr::WindowReversal, 0},
};

bool carries(Op op, Attr key) {
  if (key == Attr::WindowReversal) return op == Op::Convolution;
  return op != Op::Windows ||
         (key != Attr::PadLow && key != Attr::PadHigh && key != Attr::BaseDilation);
}

void read_window_part(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  for (const WindowPart& part : kWindowParts) {
    if (!carries(spelling.op, part.key) || !in.accept_word(part.name)) continue;
    in.expect("=");
    if (part.key == Attr::PadLow) return read_padding(in, spelling, attributes);
    const char* end = end_of_word(in);
    Dims values{in.integer()};
    while (accept_axis_separator(in, end)) values.push_back(in.integer());
    return attributes.set({part.key, values});
  }
  in.fail_expected(text("a part of {}'s window, such as size or stride", to_string(spelling.op)));
}

void read_window(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  in.expect("{");
  while (!in.accept("}")) read_window_part(in, spelling, attributes);
  const size_t rank = attributes.list(Attr::WindowSize).size();
  for (const WindowPart& part : kWindowParts) {
    if (carries(spelling.op, part.key) && attributes.list(part.key).empty()) {
      attributes.set({part.key, Dims(rank, part.neutral)});
    }
  }
}

std::string write_window(const Attributes& attributes, const Spelling& spelling) {
  std::vector<std::string> parts;
  for (const WindowPart& part : kWindowParts) {
    const Dims& values = attributes.list(part.key);
    if (all_equal(values, part.neutral)) continue;
    if (part.name != "pad") {
      parts.push_back(text("{}={}", part.name, join_text(values, "x")));
    } else if (parts.empty() || !parts.back().starts_with("pad")) {
      parts.push_back("pad=" + write_padding(attributes, spelling));
    }
  }
  return text("{{{}}}", join_text(parts, " "));
}

struct LabelGroup {
  Attr key;
  std::string_view labels;  ///< In the order in which the attribute lists their axes.
  std::string_view separator;
};

constexpr LabelGroup kLabelGroups[] = {
    {Attr::InputAxes, "bf0123456789", "_"},
    {Attr::KernelAxes, "oi0123456789", "->"},
    {Attr::OutputAxes, "bf0123456789", ""},
};

void read_axis_labels(Scanner& in, const Spelling& /*spelling*/, Attributes& attributes) {
  for (const LabelGroup& group : kLabelGroups) {
    const std::string_view given = in.rest().substr(0, in.rest().find_first_not_of(group.labels));
    Dims axes;
    for (const char label : group.labels.substr(0, std::max<size_t>(given.size(), 2))) {
      const size_t axis = given.find(label);
      if (axis == given.npos) in.fail("the axis labels {} lack '{}'", excerpt(given), label);
      axes.push_back(static_cast<int64_t>(axis));
    }
    attributes.set({group.key, axes});
    in.advance(axes.size());
    in.expect(group.separator);
  }
}

std::string write_axis_labels(const Attributes& attributes, const Spelling& /*spelling*/) {
  std::string result;
  for (const LabelGroup& group : kLabelGroups) {
    const Dims& axes = attributes.list(group.key);
    if (axes.size() > group.labels.size()) {
      fail(Code::Unimplemented, {}, "HLO text can label 10 spatial axes of a convolution, not {}",
           axes.size() - 2);
    }
    for (const int64_t role : inverse_permutation(axes)) result += group.labels[role];
    result += group.separator;
  }
  return result;
}

}  // namespace

const Notation kInteger{read_integer, write_integer};
const Notation kFlag{read_flag, write_flag};
const Notation kChoice{read_choice, write_choice};
const Notation kReal{read_real, write_real};
const Notation kText{read_text, write_text};
const Notation kSharding{read_text, write_sharding};
const Notation kList{read_list, write_list};
const Notation kOneAxis{read_one_axis, write_one_axis};
const Notation kOrdering{read_ordering, write_ordering};
const Notation kOrder{read_order, write_order};
const Notation kPrecisions{read_precisions, write_precisions};
const Notation kRanges{read_ranges, write_ranges};
const Notation kPadding{read_padding, write_padding};
const Notation kWindow{read_window, write_window};
const Notation kAxisLabels{read_axis_labels, write_axis_labels};

}  // namespace tenfold::hlo
