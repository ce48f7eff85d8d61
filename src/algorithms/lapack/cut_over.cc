#include "algorithms/lapack/cut_over.h"

#include <algorithm>

#include "support/numbers.h"

namespace tenfold::lapack {
namespace {

// Our own ops give each matrix a lane, so a batch of this many keeps them ahead for longer.
constexpr int64_t kBatch = 8;

/// The longest side for which generated code wins.
struct Limit {
  Op op;
  int64_t for_few;
  int64_t for_batch;
};

constexpr Limit kLimits[] = {
    {Op::Cholesky, 256, 512}, {Op::TriangularSolve, 256, 512},  {Op::Lu, 20, 64},
    {Op::Qr, 20, 64},         {Op::HouseholderProduct, 20, 64}, {Op::Eigh, 10, 40},
    {Op::Svd, 10, 40},
};

}  // namespace

bool is_faster(Op op, const Dims& matrices) {
  const Limit* limit = std::ranges::find(kLimits, op, &Limit::op);
  if (limit == std::end(kLimits) || matrices.size() < 2) return false;
  const bool is_batch = product(std::span(matrices).first(matrices.size() - 2)) >= kBatch;
  const int64_t side = std::max(matrices.end()[-2], matrices.back());
  return side > (is_batch ? limit->for_batch : limit->for_few);
}

}  // namespace tenfold::lapack
