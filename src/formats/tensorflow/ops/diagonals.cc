// Ops on the diagonals of matrices. Diagonal k holds the elements whose column is k past their row.

#include "algorithms/arrays.h"
#include "formats/tensorflow/ops/indexing.h"
#include "support/numbers.h"

namespace tenfold::tensorflow {
namespace {

using enum ElementType;

/// The diagonals from `lowest` to `highest`. They are stored as rows, the highest first.
struct Band {
  int64_t lowest = 0;
  int64_t highest = 0;

  int64_t count() const { return highest - lowest + 1; }
};

/// Version 1 ops have no such input, and mean the main diagonal.
Band band_input(const Operation& op, int64_t index) {
  if (op.input_count() <= index) return {};
  const Dims k = op.integers(index);
  require(k.size() == 1 || k.size() == 2, "k is {}, but must be one or two numbers", shown_dims(k));
  require(INT32_MIN <= k.front() && k.front() <= k.back() && k.back() <= INT32_MAX,
          "k is {}, but must be 32-bit numbers in ascending order", shown_dims(k));
  return {k.front(), k.back()};
}

/// A band in a batch of matrices.
class BandLayout {
 public:
  BandLayout(const Operation& op, const Band& band, const Dims& matrices)
      : op_(op),
        band_(band),
        batch_(dims_before(matrices, std::ssize(matrices) - 2)),
        rows_(matrices[batch_.size()]),
        columns_(matrices.back()),
        longest_(std::min(rows_ + std::min<int64_t>(band.highest, 0),
                          columns_ - std::max<int64_t>(band.lowest, 0))) {
    for (int64_t k : {band.lowest, band.highest}) {
      require(k == 0 || (-rows_ < k && k < columns_), "a {} by {} matrix has no diagonal {}", rows_,
              columns_, k);
    }
  }

  Expr extract(const Expr& matrices, const Input& padding) const {
    const Expr flat = reshape(matrices, joined(batch_, {rows_ * columns_}));
    const Shape stored(S64, {band_.count(), longest_});
    const Expr k = band_.highest - op_.builder().iota(stored, 0);
    const Expr step = op_.builder().iota(stored, 1) - indent(k);
    const Expr position = (step - minimum(k, 0)) * columns_ + step + maximum(k, 0);
    const Expr elements = algorithms::take(flat, position, std::ssize(batch_));
    const Expr exists = (step >= 0) & (step < length(k));
    return reshape(select(broadcast(exists, elements.dims()), elements, padding), stored_dims());
  }

  Expr insert(const Expr& matrices, const Expr& diagonals) const {
    require(diagonals.dims() == stored_dims(), "the diagonals have the shape {}, but must have {}",
            shown_dims(diagonals.dims()), shown_dims(stored_dims()));
    const Shape matrix(S64, {rows_, columns_});
    const Expr row = op_.builder().iota(matrix, 0);
    const Expr column = op_.builder().iota(matrix, 1);
    const Expr k = column - row;
    const Expr is_in_band = broadcast((k >= band_.lowest) & (k <= band_.highest), matrices.dims());
    if (band_.count() == 1) return select(is_in_band, down_columns(diagonals), matrices);
    const Expr flat = reshape(diagonals, joined(batch_, {band_.count() * longest_}));
    const Expr position = (band_.highest - k) * longest_ + indent(k) + minimum(row, column);
    return select(is_in_band, algorithms::take(flat, position, std::ssize(batch_)), matrices);
  }

 private:
  Dims stored_dims() const {
    return joined(batch_, band_.count() == 1 ? Dims{longest_} : Dims{band_.count(), longest_});
  }

  Expr length(const Expr& k) const {
    return minimum(rows_ + minimum(k, 0), columns_ - maximum(k, 0));
  }

  /// How much padding comes before diagonal k in its stored row.
  Expr indent(const Expr& k) const {
    const bool has_choice = op_.node().op.ends_with("V3");
    const std::string align = has_choice ? op_.attr.text("align", "RIGHT_LEFT") : "LEFT_LEFT";
    const Expr is_right = select(k > 0, op_.builder().constant(align.starts_with("RIGHT")),
                                 op_.builder().constant(align.ends_with("RIGHT")));
    return select(is_right, longest_ - length(k), 0);
  }

  /// Repeats each element of a single diagonal throughout its column, which needs no gather.
  Expr down_columns(const Expr& diagonal) const {
    const int64_t axis = std::ssize(batch_);
    const int64_t first = std::max<int64_t>(band_.lowest, 0);
    return broadcast(pad_along(diagonal, axis, first, columns_ - first - longest_),
                     joined(batch_, {rows_, columns_}), joined(sequence(axis), {axis + 1}));
  }

  const Operation& op_;
  Band band_;
  Dims batch_;
  int64_t rows_;
  int64_t columns_;
  int64_t longest_;
};

Input padding_input(const Operation& op, int64_t index) {
  return op.input_count() > index ? Input(op.input_of_rank(index, 0)) : Input(0);
}

/// The rows and columns of MatrixDiag's result. Those that are given as -1 are the fewest that do.
Dims matrix_size(const Operation& op, const Band& band, int64_t longest) {
  const int64_t least_rows = longest - std::min<int64_t>(band.highest, 0);
  const int64_t least_columns = longest + std::max<int64_t>(band.lowest, 0);
  int64_t rows = op.input_count() > 1 ? op.integer(2) : -1;
  int64_t columns = op.input_count() > 1 ? op.integer(3) : -1;
  if (rows == -1 && columns == -1) rows = columns = std::max(least_rows, least_columns);
  if (rows == -1) rows = least_rows;
  if (columns == -1) columns = least_columns;
  require(rows >= least_rows && columns >= least_columns,
          "a {} by {} matrix is too small for diagonals of length {}", rows, columns, longest);
  return {rows, columns};
}

Results lower_matrix_diag(const Operation& op) {
  const Band band = band_input(op, 1);
  const int64_t stored_rank = band.count() == 1 ? 1 : 2;
  const Expr diagonals = input_of_least_rank(op, 0, stored_rank);
  const Dims batch = dims_before(diagonals.dims(), diagonals.shape().rank() - stored_rank);
  const Dims dims = joined(batch, matrix_size(op, band, diagonals.dims().back()));
  const Expr background = op.builder().full({diagonals.type(), dims}, padding_input(op, 4));
  if (diagonals.shape().element_count() == 0) return background;
  return BandLayout(op, band, dims).insert(background, diagonals);
}

Results lower_matrix_set_diag(const Operation& op) {
  const Expr x = input_of_least_rank(op, 0, 2);
  return BandLayout(op, band_input(op, 2), x.dims()).insert(x, op.input(1));
}

Results lower_matrix_diag_part(const Operation& op) {
  const Expr x = input_of_least_rank(op, 0, 2);
  return BandLayout(op, band_input(op, 1), x.dims()).extract(x, padding_input(op, 2));
}

Results lower_diag(const Operation& op) {
  const Expr x = input_of_least_rank(op, 0, 1);
  const int64_t size = x.shape().element_count();
  const Expr zeros = op.builder().full({x.type(), {size, size}}, 0);
  const Expr matrix = BandLayout(op, {}, zeros.dims()).insert(zeros, reshape(x, {size}));
  return reshape(matrix, joined(x.dims(), x.dims()));
}

Results lower_diag_part(const Operation& op) {
  const Expr x = input_of_least_rank(op, 0, 2);
  const Dims half = dims_before(x.dims(), x.shape().rank() / 2);
  require(x.dims() == joined(half, half), "the input is {}, but its sizes must come twice over",
          x.shape().to_string());
  const Expr matrix = reshape(x, {product(half), product(half)});
  return reshape(BandLayout(op, {}, matrix.dims()).extract(matrix, 0), half);
}

Results lower_matrix_band_part(const Operation& op) {
  const Expr x = input_of_least_rank(op, 0, 2);
  const Shape matrix(S64, dims_from(x.dims(), x.shape().rank() - 2));
  const Expr below = convert(op.input_of_rank(1, 0), S64);
  const Expr above = convert(op.input_of_rank(2, 0), S64);
  op.check(
      (below <= matrix.dim(0)) & (above <= matrix.dim(1)),
      text("num_lower must be at most {} and num_upper at most {}", matrix.dim(0), matrix.dim(1)));
  const Expr k = op.builder().iota(matrix, 1) - op.builder().iota(matrix, 0);
  const Expr is_kept = ((below < 0) | (-k <= below)) & ((above < 0) | (k <= above));
  return select(broadcast(is_kept, x.dims()), x, 0);
}

constexpr OpRow kDiagonalOps[] = {
    {"Diag", lower_diag},
    {"DiagPart", lower_diag_part},
    {"MatrixDiag MatrixDiagV2 MatrixDiagV3", lower_matrix_diag},
    {"MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3", lower_matrix_diag_part},
    {"MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", lower_matrix_set_diag},
    {"MatrixBandPart", lower_matrix_band_part},
};

}  // namespace

OpRows diagonal_ops() {
  return kDiagonalOps;
}

}  // namespace tenfold::tensorflow
