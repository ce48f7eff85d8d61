#include "formats/tensorflow/ops/bounds.h"

#include "formats/tensorflow/import/importer.h"
#include "ir/builder/trace.h"
#include "ir/element_type.h"
#include "ir/elements.h"

namespace tenfold::tensorflow {
namespace {

/// Of one analysis, which also limits how deeply it recurses.
constexpr int kMaxSteps = 128;

struct Element {
  Value array;
  int64_t position;
};

/// The element of an operand that `element` is a copy of.
std::optional<Element> source_of(Element element) {
  const Node& node = *element.array.node;
  if (node.operands.empty()) return std::nullopt;
  const Value first = node.operands[0];
  const bool is_vector = element.array.rank() == 1;
  if (node.op == Op::Reshape) return Element{first, element.position};
  if (node.op == Op::Broadcast && first.shape().element_count() == 1) return Element{first, 0};
  if (node.op == Op::Convert && is_signed(first.type()) && is_signed(element.array.type()) &&
      byte_width(first.type()) <= byte_width(element.array.type()))
    return Element{first, element.position};
  if (node.op == Op::Slice && is_vector) {
    const int64_t stride = node.attributes.list(Attr::Strides)[0];
    return Element{first, node.attributes.list(Attr::Starts)[0] + element.position * stride};
  }
  if (node.op == Op::Concatenate && is_vector) {
    for (Value piece : node.operands) {
      if (element.position < piece.dims()[0]) return Element{piece, element.position};
      element.position -= piece.dims()[0];
    }
  }
  return std::nullopt;
}

/// A constant plus multiples of elements that are unknown. The arithmetic wraps around.
struct Affine {
  uint64_t constant = 0;
  /// By the node's id, the result's index and the position. No factor is zero.
  std::map<std::tuple<int, int, int64_t>, uint64_t> factors = {};

  Affine plus(const Affine& other, int64_t times) const {
    Affine total = *this;
    total.constant += other.constant * times;
    for (const auto& [unknown, factor] : other.factors) {
      total.factors[unknown] += factor * times;
      if (total.factors[unknown] == 0) total.factors.erase(unknown);
    }
    return total;
  }

  std::optional<int64_t> as_constant() const {
    if (!factors.empty()) return std::nullopt;
    return static_cast<int64_t>(constant);
  }
};

class Analysis {
 public:
  /// `vector` decides the function whose values are analysed.
  Analysis(const Operation& op, const Expr& vector, bool specialises)
      : op_(op), state_(Site::state_of(vector)), specialises_(specialises) {}

  Affine of_entry(int64_t position) { return of({state_.bundle.leaves[0], position}); }

 private:
  Affine of(Element element) {
    if (++steps_ <= kMaxSteps) {
      if (const std::optional<Element> source = source_of(element)) return of(*source);
      if (const std::optional<Literal> value = value_of(element.array))
        return {static_cast<uint64_t>(element_as_integer(*value, element.position))};
      if (std::optional<Affine> sum = of_arithmetic(element)) return *std::move(sum);
    }
    return {0, {{{element.array.node->id, element.array.index, element.position}, 1}}};
  }

  std::optional<Affine> of_arithmetic(Element element) {
    const Node& node = *element.array.node;
    const auto operand = [&](int index) { return of({node.operands[index], element.position}); };
    if (node.op == Op::Negate) return Affine().plus(operand(0), -1);
    if (node.op != Op::Add && node.op != Op::Subtract && node.op != Op::Multiply)
      return std::nullopt;
    const Affine a = operand(0);
    const Affine b = operand(1);
    if (node.op != Op::Multiply) return a.plus(b, node.op == Op::Add ? 1 : -1);
    if (const std::optional<int64_t> factor = a.as_constant()) return Affine().plus(b, *factor);
    if (const std::optional<int64_t> factor = b.as_constant()) return Affine().plus(a, *factor);
    return std::nullopt;
  }

  std::optional<Literal> value_of(Value array) const {
    const Expr x(std::make_shared<const Expr::State>(
        Expr::State{state_.trace, state_.scope, Bundle::of(array)}));
    return specialises_ ? op_.importer().known_values().insist(x) : op_.known(x);
  }

  const Operation& op_;
  const Expr::State& state_;
  bool specialises_;
  int steps_ = 0;
};

}  // namespace

Expr Bound::at_run_time() const {
  return convert(reshape(slice(vector_, {position_}, {position_ + 1}), {}), ElementType::S64);
}

std::optional<int64_t> Bound::known() const {
  return Analysis(op_, vector_, false).of_entry(position_).as_constant();
}

std::optional<int64_t> Bound::fixed() const {
  return Analysis(op_, vector_, true).of_entry(position_).as_constant();
}

std::optional<int64_t> Bound::distance_to(const Bound& other, bool specialises) const {
  // Nodes are numbered within their function.
  if (Site::state_of(vector_).scope != Site::state_of(other.vector_).scope) return std::nullopt;
  const Affine from = Analysis(op_, vector_, specialises).of_entry(position_);
  const Affine to = Analysis(op_, other.vector_, specialises).of_entry(other.position_);
  return to.plus(from, -1).as_constant();
}

}  // namespace tenfold::tensorflow
