// Some programs of workloads.py as one would write them in plain C++, for one thread.
#include "handwritten.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace {

template <size_t Rows, size_t Columns>
using Matrix = Grid<double, Rows, Columns>;

template <typename T, size_t Rows, size_t Columns>
std::array<T, Columns> times(const std::array<T, Rows>& x, const Grid<T, Rows, Columns>& matrix) {
  std::array<T, Columns> y{};
  for (size_t i = 0; i < Rows; ++i) {
    for (size_t j = 0; j < Columns; ++j) y[j] += x[i] * matrix[i][j];
  }
  return y;
}

template <size_t Rows, size_t Inner, size_t Columns>
Matrix<Rows, Columns> times(const Matrix<Rows, Inner>& a, const Matrix<Inner, Columns>& b) {
  Matrix<Rows, Columns> c;
  for (size_t i = 0; i < Rows; ++i) c[i] = times(a[i], b);
  return c;
}

template <size_t Rows, size_t Columns>
Matrix<Columns, Rows> transposed(const Matrix<Rows, Columns>& a) {
  Matrix<Columns, Rows> b;
  for (size_t i = 0; i < Rows; ++i) {
    for (size_t j = 0; j < Columns; ++j) b[j][i] = a[i][j];
  }
  return b;
}

template <typename T, size_t Size>
void add_scaled(std::array<T, Size>& y, T scale, const std::array<T, Size>& x) {
  for (size_t i = 0; i < Size; ++i) y[i] += scale * x[i];
}

template <size_t Size>
void add_to_diagonal(Matrix<Size, Size>& a, double x) {
  for (size_t i = 0; i < Size; ++i) a[i][i] += x;
}

/// The lower triangle of the factor.
template <size_t Size>
Matrix<Size, Size> cholesky(Matrix<Size, Size> a) {
  for (size_t i = 0; i < Size; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double rest = a[i][j];
      for (size_t k = 0; k < j; ++k) rest -= a[i][k] * a[j][k];
      a[i][j] = i == j ? std::sqrt(rest) : rest / a[j][j];
    }
  }
  return a;
}

template <size_t Size, size_t Columns>
Matrix<Size, Columns> cholesky_solve(const Matrix<Size, Size>& lower, Matrix<Size, Columns> b) {
  for (size_t i = 0; i < Size; ++i) {
    for (size_t k = 0; k < i; ++k) add_scaled(b[i], -lower[i][k], b[k]);
    for (double& x : b[i]) x /= lower[i][i];
  }
  for (size_t i = Size; i-- > 0;) {
    for (size_t k = i + 1; k < Size; ++k) add_scaled(b[i], -lower[k][i], b[k]);
    for (double& x : b[i]) x /= lower[i][i];
  }
  return b;
}

float sigmoid(float x) {
  return 1 / (1 + std::exp(-x));
}

using Key = std::array<uint32_t, 2>;

/// Threefry-2x32 with 20 rounds, of the counter (0, index). It is also `jax.random.split`.
inline Key threefry(Key key, uint32_t index) {
  constexpr Grid<int, 2, 4> kRotations = {{{13, 15, 26, 6}, {17, 29, 16, 24}}};
  const std::array<uint32_t, 3> schedule = {key[0], key[1], key[0] ^ key[1] ^ 0x1BD11BDA};
  uint32_t a = schedule[0];
  uint32_t b = schedule[1] + index;
  for (uint32_t block = 1; block <= 5; ++block) {
    for (const int rotation : kRotations[(block - 1) % 2]) {
      a += b;
      b = std::rotl(b, rotation) ^ a;
    }
    a += schedule[block % 3];
    b += schedule[(block + 1) % 3] + block;
  }
  return {a, b};
}

uint32_t random_bits(Key key, uint32_t index) {
  const Key words = threefry(key, index);
  return words[0] ^ words[1];
}

float random_uniform(Key key) {
  return std::bit_cast<float>(random_bits(key, 0) >> 9 | std::bit_cast<uint32_t>(1.0F)) - 1;
}

}  // namespace

extern "C" bool ode_rk4(const Buffer* buffers) {
  using State = std::array<double, 2>;
  constexpr double kStep = 1e-3;
  const auto* start = buffers[0].whole<State>();
  const auto* rates = buffers[1].whole<std::array<double, 4>>();
  if (!start || !rates) return false;

  const auto slope = [p = *rates](State y) {
    return State{p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]};
  };
  State y = *start;
  const auto ahead = [&](double time, State k) {
    return State{y[0] + time * k[0], y[1] + time * k[1]};
  };
  for (State& saved : buffers[2].as<State>()) {
    const State k1 = slope(y);
    const State k2 = slope(ahead(kStep / 2, k1));
    const State k3 = slope(ahead(kStep / 2, k2));
    const State k4 = slope(ahead(kStep, k3));
    for (size_t i = 0; i < 2; ++i) y[i] += kStep / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]);
    saved = y;
  }
  return true;
}

extern "C" bool kalman_filter(const Buffer* buffers) {
  using State = std::array<double, 6>;
  using Observation = std::array<double, 3>;
  const auto* a = buffers[0].whole<Matrix<6, 6>>();
  const auto* h = buffers[1].whole<Matrix<3, 6>>();
  const auto observations = buffers[2].as<Observation>();
  const auto states = buffers[3].as<State>();
  if (!a || !h || states.size() != observations.size()) return false;

  const auto a_transposed = transposed(*a);
  const auto h_transposed = transposed(*h);
  State x{};
  Matrix<6, 6> p{};
  add_to_diagonal(p, 1);
  for (size_t t = 0; t < states.size(); ++t) {
    x = times(x, a_transposed);
    p = times(times(*a, p), a_transposed);
    add_to_diagonal(p, 0.01);
    const auto hp = times(*h, p);
    auto s = times(hp, h_transposed);
    add_to_diagonal(s, 0.1);
    const auto gain_transposed = cholesky_solve(cholesky(s), hp);
    Observation surprise = observations[t];
    add_scaled(surprise, -1.0, times(x, h_transposed));
    add_scaled(x, 1.0, times(surprise, gain_transposed));
    const auto learned = times(times(transposed(gain_transposed), s), gain_transposed);
    for (size_t i = 0; i < p.size(); ++i) add_scaled(p[i], -1.0, learned[i]);
    states[t] = x;
  }
  return true;
}

extern "C" bool gru_sequence(const Buffer* buffers) {
  constexpr size_t kInputs = 8;
  constexpr size_t kUnits = 32;
  using State = std::array<float, kUnits>;
  const auto* w = buffers[0].whole<Grid<float, kInputs, 3 * kUnits>>();
  const auto* u = buffers[1].whole<Grid<float, kUnits, 3 * kUnits>>();
  const auto inputs = buffers[2].as<std::array<float, kInputs>>();
  const auto states = buffers[3].as<State>();
  if (!w || !u || states.size() != inputs.size()) return false;

  State h{};
  for (size_t t = 0; t < states.size(); ++t) {
    const auto from_input = times(inputs[t], *w);
    const auto from_state = times(h, *u);
    for (size_t i = 0; i < kUnits; ++i) {
      const float r = sigmoid(from_input[i] + from_state[i]);
      const float z = sigmoid(from_input[kUnits + i] + from_state[kUnits + i]);
      const float n = from_input[2 * kUnits + i] + r * from_state[2 * kUnits + i];
      const float tanh = 2 * sigmoid(2 * n) - 1;  // More C libraries vectorise exp than tanh.
      h[i] = (1 - z) * tanh + z * h[i];
    }
    states[t] = h;
  }
  return true;
}

extern "C" bool hmm_forward(const Buffer* buffers) {
  constexpr size_t kStates = 16;
  using Row = std::array<float, kStates>;
  const auto* transition = buffers[0].whole<Grid<float, kStates, kStates>>();
  const auto emission = buffers[1].as<Row>();
  const auto symbols = buffers[2].as<int32_t>();
  auto* last = buffers[3].whole<Row>();
  const auto scales = buffers[4].as<float>();
  if (!transition || emission.empty() || !last || scales.size() != symbols.size()) return false;

  Row alpha{};
  for (size_t t = 0; t < symbols.size(); ++t) {
    Grid<float, kStates, kStates> paths;
    for (size_t i = 0; i < kStates; ++i) {
      for (size_t j = 0; j < kStates; ++j) paths[i][j] = alpha[i] + (*transition)[i][j];
    }
    Row peak = paths[0];
    for (const Row& path : paths) {
      for (size_t j = 0; j < kStates; ++j) peak[j] = std::fmax(peak[j], path[j]);
    }
    Row sum{};
    for (const Row& path : paths) {
#pragma GCC unroll 1  // Unrolled, the calls would stay scalar.
      for (size_t j = 0; j < kStates; ++j) sum[j] += std::exp(path[j] - peak[j]);
    }
    const Row& emitted = emission[std::min<size_t>(symbols[t], emission.size() - 1)];
#pragma GCC unroll 1
    for (size_t j = 0; j < kStates; ++j) alpha[j] = std::log(sum[j]) + peak[j] + emitted[j];
    const float scale = std::ranges::max(alpha);
    for (float& x : alpha) x -= scale;
    scales[t] = scale;
  }
  *last = alpha;
  return true;
}

extern "C" bool metropolis_ising(const Buffer* buffers) {
  constexpr uint32_t kSide = 32;
  constexpr uint32_t kSteps = 5000;
  constexpr std::array kOdds = {1.0F, 1.0F, 1.0F, 0.2F, 0.04F};
  using Spins = Grid<int32_t, kSide, kSide>;
  const auto* seed = buffers[0].whole<uint32_t>();
  const auto* start = buffers[1].whole<Spins>();
  auto* result = buffers[2].whole<Spins>();
  if (!seed || !start || !result) return false;

  const Key root = {0, *seed};
  Spins spins = *start;
  for (uint32_t t = 0; t < kSteps; ++t) {
    const Key key = threefry(root, t);
    // `randint` splits its key again. For a power of two, only the second half matters.
    const Key site_key = threefry(threefry(key, 0), 1);
    const uint32_t i = random_bits(site_key, 0) % kSide;
    const uint32_t j = random_bits(site_key, 1) % kSide;
    const int32_t around = spins[(i - 1) % kSide][j] + spins[(i + 1) % kSide][j] +
                           spins[i][(j - 1) % kSide] + spins[i][(j + 1) % kSide];
    const float odds = kOdds[(spins[i][j] * around + 4) / 2];
    spins[i][j] *= random_uniform(threefry(key, 1)) < odds ? -1 : 1;
  }
  *result = spins;
  return true;
}
