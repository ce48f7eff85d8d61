// Error against input, as SVG: a bar for the largest error in each column of pixels.
#include <algorithm>
#include <cmath>
#include <map>

#include "support/fail.h"
#include "support/file.h"
#include "support/utf8.h"
#include "tenfold/accuracy.h"

namespace tenfold::accuracy {
namespace {

constexpr int kWidth = 960;
constexpr int kHeight = 420;
constexpr int kLeft = 70;
constexpr int kRight = kWidth - 30;
constexpr int kTop = 50;
constexpr int kBottom = kHeight - 60;
constexpr int kLabelWidth = 44;
constexpr int kErrorTicks = 4;
constexpr std::string_view kPassColour = "#2563a8";
constexpr std::string_view kFailColour = "#c62828";

std::string escaped(std::string_view plain) {
  std::string result;
  while (!plain.empty()) {
    const size_t length = character_length(plain);
    if (length == 0) {
      result += "&#xFFFD;";
    } else if (plain[0] == '<' || plain[0] == '>' || plain[0] == '&') {
      result += text("&#{};", static_cast<int>(plain[0]));
    } else {
      result += plain.substr(0, length);
    }
    plain.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

/// Logarithmic on either side of zero, and widest around 1, where functions have their features.
class InputAxis {
 public:
  explicit InputAxis(const std::vector<Report::Point>& points) {
    for (const Report::Point& point : points) {
      if (point.input != 0) at_zero_ = std::min(at_zero_, stretched(point.input) - kGap);
    }
    if (points.empty()) return;
    low_ = position(points.front().input) - kGap;
    high_ = position(points.back().input) + kGap;
  }

  /// Outside the frame for an input beyond those plotted.
  int column(double input) const {
    const double share = (position(input) - low_) / (high_ - low_);
    return kLeft + static_cast<int>(std::lround(share * (kRight - kLeft)));
  }
  bool shows(double input) const {
    if (input != 0 && stretched(input) <= at_zero_) return false;
    return position(input) >= low_ && position(input) <= high_;
  }

 private:
  static constexpr double kGap = 0.05;

  static double stretched(double input) { return std::asinh(std::log2(std::abs(input)) / 8); }
  double position(double input) const {
    return input == 0 ? 0 : std::copysign(stretched(input) - at_zero_, input);
  }

  double at_zero_ = -kGap;
  double low_ = -1;
  double high_ = 1;
};

/// Linear, from zero to a power of two.
class ErrorAxis {
 public:
  explicit ErrorAxis(const Report& report) {
    double largest = std::isfinite(report.tolerance.ulps) ? report.tolerance.ulps : 0;
    if (report.worst) largest = std::max(largest, report.worst->ulps);
    if (largest > 0) top_ = std::exp2(std::min(std::ceil(std::log2(largest)), 1023.0));
  }

  double top() const { return top_; }
  double row(double ulps) const { return kBottom - std::min(ulps / top_, 1.0) * (kBottom - kTop); }

 private:
  double top_ = 1;
};

std::string label(double x, double y, std::string_view anchor, std::string_view content) {
  return text("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
              escaped(content));
}

std::string rule(double row, std::string_view style) {
  return text("<path d='M{} {:.1f}H{}' {}/>\n", kLeft, row, kRight, style);
}

std::string error_ticks(const ErrorAxis& axis) {
  std::string svg;
  for (int tick = 0; tick <= kErrorTicks; ++tick) {
    const double ulps = axis.top() / kErrorTicks * tick;
    svg += rule(axis.row(ulps), "stroke='#ddd'");
    svg += label(kLeft - 8, axis.row(ulps) + 4, "end", text("{:.4g}", ulps));
  }
  return svg + label(kLeft - 8, kTop - 14, "end", "ULP");
}

/// The roundest inputs come first, and the others get what room is left.
std::string input_ticks(const InputAxis& axis, const std::vector<Report::Point>& points) {
  std::vector<double> inputs = {0, 1, -1};
  for (const int exponent : {1, 3, 10, 30, 100, 300}) {
    for (const double power : {std::pow(10.0, exponent), std::pow(10.0, -exponent)}) {
      inputs.insert(inputs.end(), {power, -power});
    }
  }
  if (!points.empty()) inputs.insert(inputs.end(), {points.front().input, points.back().input});

  std::string svg;
  std::vector<int> taken;
  for (const double input : inputs) {
    if (!axis.shows(input)) continue;
    const int column = axis.column(input);
    const auto collides = [&](int other) { return std::abs(other - column) < kLabelWidth; };
    if (std::ranges::any_of(taken, collides)) continue;
    taken.push_back(column);
    svg += text("<path d='M{} {}v5' stroke='black'/>\n", column, kBottom);
    svg += label(column, kBottom + 20, "middle", text("{:.3g}", input));
  }
  return svg + label((kLeft + kRight) / 2.0, kBottom + 44, "middle", "input");
}

std::string bars(const Report& report, const InputAxis& inputs, const ErrorAxis& errors) {
  std::map<int, double> largest;
  for (const Report::Point& point : report.profile) {
    double& ulps = largest[inputs.column(point.input)];
    ulps = std::max(ulps, point.ulps);
  }
  std::string passing;
  std::string failing;
  for (const auto& [column, ulps] : largest) {
    const bool fails = report.mismatches > 0 && ulps > report.tolerance.ulps;
    (fails ? failing : passing) += text("M{}.5 {}V{:.1f}", column, kBottom, errors.row(ulps));
  }
  return text("<path d='{}' stroke='{}'/>\n<path d='{}' stroke='{}'/>\n", passing, kPassColour,
              failing, kFailColour);
}

std::string summary(const Report& report) {
  const std::string counts = text("{} inputs, {} mismatches", report.inputs, report.mismatches);
  return report.worst ? text("{}, worst {:.4g} ULP", counts, report.worst->ulps) : counts;
}

}  // namespace

void write_plot(const std::string& path, const Report& report, const std::string& title) {
  const InputAxis inputs(report.profile);
  const ErrorAxis errors(report);
  std::string svg = text(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='12'>\n"
      "<title>{2}</title>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n"
      "<text x='{3}' y='28' font-size='16'>{2}</text>\n",
      kWidth, kHeight, escaped(title), kLeft);
  svg += label(kRight, 28, "end", summary(report));
  svg += error_ticks(errors) + input_ticks(inputs, report.profile) + bars(report, inputs, errors);
  svg += rule(errors.row(report.tolerance.ulps),
              text("stroke='{}' stroke-dasharray='6 4'", kFailColour));
  write_file(path, svg + "</svg>\n");
}

}  // namespace tenfold::accuracy
