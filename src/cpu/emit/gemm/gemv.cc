// GEMV, for one or a few rows times a large matrix, such as [1, 4096] x [4096, 4096]. Each element
// of the matrix is used too seldom to repay packing. Memory bandwidth is the limit, so the matrix
// is read in order.
#include <array>

#include "cpu/emit/emitters.h"
#include "cpu/tuning.h"
#include "elements/views.h"
#include "support/numbers.h"

namespace tenfold::cpu {

void emit_gemv(const Job& job) {
  kernel::Builder& builder = job.builder();
  const Node& dot = job.node();
  const ElementType type = dot.shape().type();
  const Element zero = constant_element(builder, Literal(Shape::scalar(type)));
  Storage& output = job.outputs[0];
  fill(job.context, job.bindings, job.box, output, [&](Evaluator&, const Point&) { return zero; });

  const int64_t last = job.box.rank() - 1;
  Schedule schedule{last, last, lanes_for(builder, job.stage.lane_bytes), Dims(last + 1, 1)};
  for (int64_t axis : result_axes(dot).rows) {
    schedule.unroll[axis] =
        even_tile(job.box.dims[axis], tuning::kGemvRows / product(schedule.unroll));
  }
  if (product(schedule.unroll) == 1) schedule.unroll[last] = 2;

  const Box terms = Box::whole(reduced_dims(dot));
  for_each_tile(
      builder, terms, contiguous_tile(terms.dims, tuning::kGemvTerms), [&](const Box& slab) {
        for_each_block(builder, job.box, schedule, [&](std::span<const Point> results) {
          Evaluator evaluate = job.evaluator();
          Elements sums(results.size(), zero);
          for_each_block(builder, slab, {.unroll = slab.dims},
                         [&](std::span<const Point> slab_terms) {
                           for (const Point& term : slab_terms) {
                             for (size_t i = 0; i < results.size(); ++i) {
                               const auto operand = [&](int side) {
                                 return evaluate(dot.operands[side],
                                                 dot_operand_point(dot, side, results[i], term));
                               };
                               sums[i] = multiply_accumulate(type, operand(0), operand(1), sums[i]);
                             }
                           }
                         });
          for (size_t i = 0; i < results.size(); ++i) {
            const std::array addends = {output.read(builder, results[i]), sums[i]};
            output.write(builder, results[i], emit_elementwise(Op::Add, type, addends));
          }
        });
      });
}

}  // namespace tenfold::cpu
