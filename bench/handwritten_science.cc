// Some programs of science.py as one would tune them in C++: in the widest vectors, on every core,
// and in whatever layout suits. Changing the layout of arguments and results is part of the time.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstring>
#include <utility>

#include "handwritten.h"

namespace {

#if defined(__AVX512F__)
constexpr size_t kVectorBytes = 64;
#elif defined(__AVX__)
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif

using Floats = float __attribute__((vector_size(kVectorBytes)));
using Doubles = double __attribute__((vector_size(kVectorBytes)));
using Longs = decltype(Doubles{} < Doubles{});
constexpr size_t kFloats = kVectorBytes / sizeof(float);
constexpr size_t kDoubles = kVectorBytes / sizeof(double);

Floats load(const float* from) {
  Floats x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

void store(float* to, Floats x) {
  std::memcpy(to, &x, sizeof x);
}

Floats smaller(Floats a, Floats b) {
  return a < b ? a : b;
}

/// The lanes from `First` on, of `a` followed by `b`.
template <size_t First>
Floats shifted(Floats a, Floats b) {
  return [&]<size_t... Lane>(std::index_sequence<Lane...>) {
    return __builtin_shufflevector(a, b, (First + Lane)...);
  }(std::make_index_sequence<kFloats>());
}

struct Lorenz {
  Doubles x, y, z;

  Lorenz slope(Doubles rho) const { return {10 * (y - x), x * (rho - z) - y, x * y - 8.0 / 3 * z}; }
  Lorenz plus(double h, const Lorenz& k) const { return {x + h * k.x, y + h * k.y, z + h * k.z}; }
};

constexpr size_t kChannelLength = 256;
constexpr size_t kChannelWidth = 128;
constexpr size_t kMoves = 9;
/// For each row, a line of each population, with a vector's margin before it and after.
using Populations = std::array<Grid<float, kMoves, kChannelWidth + 2 * kFloats>, kChannelLength>;

/// Collides the cells of row `x`, and streams them into `next`. Move i is (i / 3 - 1, i % 3 - 1).
void collide_and_stream(const Populations& now, const float* walls, size_t x, Populations& next) {
  std::array<float*, kMoves> lines;
  for (size_t i = 0; i < kMoves; ++i)
    lines[i] = &next[(x + kChannelLength + i / 3 - 1) % kChannelLength][i][kFloats];
  for (size_t y = 0; y < kChannelWidth; y += kFloats) {
    Floats f[kMoves];
    for (size_t i = 0; i < kMoves; ++i) f[i] = load(&now[x][i][kFloats + y]);
    const Floats back = f[0] + f[1] + f[2];
    const Floats forth = f[6] + f[7] + f[8];
    const Floats density = back + forth + f[3] + f[4] + f[5];
    const Floats inverse = 1 / density;
    const Floats u = (forth - back) * inverse;
    const Floats v = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) * inverse;
    const Floats base = 1 - 1.5F * (u * u + v * v);
    const auto is_wall = load(walls + y) != 0;
#pragma GCC unroll 9
    for (int i = 0; i < int{kMoves}; ++i) {
      const int dx = i / 3 - 1;
      const int dy = i % 3 - 1;
      const float weight = dx != 0 && dy != 0   ? 1.0F / 36
                           : dx != 0 || dy != 0 ? 1.0F / 9
                                                : 4.0F / 9;
      const Floats along = static_cast<float>(dx) * u + static_cast<float>(dy) * v;
      const Floats rest = 1.2F * weight * density * (base + along * (3 + 4.5F * along));
      store(lines[i] + y + dy, is_wall ? f[kMoves - 1 - i] : rest - 0.2F * f[i]);
    }
  }
  for (size_t i = 0; i < kMoves; i += 3) {
    lines[i][kChannelWidth - 1] = lines[i][-1];
    lines[i + 2][0] = lines[i + 2][kChannelWidth];
  }
}

constexpr size_t kCubeSide = 96;
using Cube = std::array<Grid<float, kCubeSide, kCubeSide>, kCubeSide>;

/// One plane of the next time level, which may overwrite the one before.
void leapfrog(const Cube& before, const Cube& u, const Cube& speed, size_t i, Cube& next) {
  const auto up = [](size_t at, size_t step = 1) { return (at + step) % kCubeSide; };
  const auto down = [](size_t at) { return (at + kCubeSide - 1) % kCubeSide; };
  for (size_t j = 0; j < kCubeSide; ++j) {
    Floats left = load(&u[i][j][kCubeSide - kFloats]);
    Floats centre = load(u[i][j].data());
#pragma GCC unroll 24
    for (size_t k = 0; k < kCubeSide; k += kFloats) {
      const Floats right = load(&u[i][j][up(k, kFloats)]);
      const Floats around = load(&u[down(i)][j][k]) + load(&u[up(i)][j][k]) +
                            load(&u[i][down(j)][k]) + load(&u[i][up(j)][k]) +
                            shifted<kFloats - 1>(left, centre) + shifted<1>(centre, right);
      store(&next[i][j][k],
            2 * centre - load(&before[i][j][k]) + load(&speed[i][j][k]) * (around - 6 * centre));
      left = std::exchange(centre, right);
    }
  }
}

}  // namespace

extern "C" bool lorenz_rk4_ensemble(const Buffer* buffers) {
  constexpr size_t kSystems = 8192;
  constexpr size_t kChains = 4;  // Independent vectors, which hide one another's latency.
  const auto* start = buffers[0].whole<Grid<double, kSystems, 3>>();
  const auto* rhos = buffers[1].whole<std::array<double, kSystems>>();
  auto* result = buffers[2].whole<Grid<double, kSystems, 3>>();
  if (!start || !rhos || !result) return false;

#pragma omp parallel for
  for (size_t first = 0; first < kSystems; first += kChains * kDoubles) {
    Lorenz states[kChains] = {};
    Doubles rho[kChains] = {};
    for (size_t i = 0; i < kChains * kDoubles; ++i) {
      Lorenz& s = states[i / kDoubles];
      s.x[i % kDoubles] = (*start)[first + i][0];
      s.y[i % kDoubles] = (*start)[first + i][1];
      s.z[i % kDoubles] = (*start)[first + i][2];
      rho[i / kDoubles][i % kDoubles] = (*rhos)[first + i];
    }
    for (int step = 0; step < 200; ++step) {
#pragma GCC unroll 4
      for (size_t c = 0; c < kChains; ++c) {
        Lorenz& s = states[c];
        const Lorenz k1 = s.slope(rho[c]);
        const Lorenz k2 = s.plus(0.0025, k1).slope(rho[c]);
        const Lorenz k3 = s.plus(0.0025, k2).slope(rho[c]);
        const Lorenz k4 = s.plus(0.005, k3).slope(rho[c]);
        s = s.plus(0.005 / 6, k1.plus(2, k2).plus(2, k3).plus(1, k4));
      }
    }
    for (size_t i = 0; i < kChains * kDoubles; ++i) {
      const Lorenz& s = states[i / kDoubles];
      (*result)[first + i] = {s.x[i % kDoubles], s.y[i % kDoubles], s.z[i % kDoubles]};
    }
  }
  return true;
}

extern "C" bool time_warping_pairs(const Buffer* buffers) {
  constexpr size_t kPairs = 512;
  constexpr size_t kLength = 128;
  constexpr size_t kRows = 4;  // Rows of one sweep, whose recurrences overlap.
  const auto* as = buffers[0].whole<Grid<float, kPairs, kLength>>();
  const auto* bs = buffers[1].whole<Grid<float, kPairs, kLength>>();
  auto* result = buffers[2].whole<std::array<float, kPairs>>();
  if (!as || !bs || !result) return false;

#pragma omp parallel for
  for (size_t first = 0; first < kPairs; first += kFloats) {
    const Floats far = Floats{} + 1e30F;  // -ffast-math has no infinity.
    Floats a[kLength], b[kLength], costs[kLength];
    for (size_t lane = 0; lane < kFloats; ++lane) {
      for (size_t j = 0; j < kLength; ++j) {
        a[j][lane] = (*as)[first + lane][j];
        b[j][lane] = (*bs)[first + lane][j];
      }
    }
    std::ranges::fill(costs, far);
    for (size_t i = 0; i < kLength; i += kRows) {
      Floats left[kRows];
      std::ranges::fill(left, far);
      Floats corner = i == 0 ? Floats{} : far;
      for (size_t j = 0; j < kLength; ++j) {
        Floats above = costs[j];
        Floats diagonal = std::exchange(corner, above);
        for (size_t row = 0; row < kRows; ++row) {
          const Floats gap = a[i + row] - b[j];
          above = gap * gap + smaller(above, smaller(left[row], diagonal));
          diagonal = std::exchange(left[row], above);
        }
        costs[j] = above;
      }
    }
    store(&(*result)[first], costs[kLength - 1]);
  }
  return true;
}

extern "C" bool mandelbrot(const Buffer* buffers) {
  constexpr size_t kRows = 256;
  constexpr size_t kColumns = 384;
  constexpr size_t kChains = 3;
  constexpr int kStepsPerTest = 8;
  const auto* grid = buffers[0].whole<Grid<std::complex<double>, kRows, kColumns>>();
  auto* means = buffers[1].whole<std::array<double, kRows>>();
  if (!grid || !means) return false;

#pragma omp parallel for schedule(dynamic, 4)
  for (size_t row = 0; row < kRows; ++row) {
    Longs counts = {};
    for (size_t first = 0; first < kColumns; first += kChains * kDoubles) {
      Doubles cx[kChains] = {}, cy[kChains] = {}, x[kChains] = {}, y[kChains] = {};
      for (size_t i = 0; i < kChains * kDoubles; ++i) {
        cx[i / kDoubles][i % kDoubles] = (*grid)[row][first + i].real();
        cy[i / kDoubles][i % kDoubles] = (*grid)[row][first + i].imag();
      }
      Longs going[kChains];
      std::ranges::fill(going, Longs{} - 1);
      int64_t any = 1;
      for (int step = 0; step < 200 && any != 0; step += kStepsPerTest) {
        for (int i = 0; i < kStepsPerTest; ++i) {
          for (size_t c = 0; c < kChains; ++c) {
            const Doubles yy = y[c] * y[c];
            going[c] = x[c] * x[c] + yy < 4 ? going[c] : Longs{};
            counts -= going[c];
            y[c] = (x[c] + x[c]) * y[c] + cy[c];
            x[c] = x[c] * x[c] + (cx[c] - yy);
          }
        }
        Longs some = {};
        for (const Longs& chain : going) some |= chain;
        any = 0;
        for (size_t lane = 0; lane < kDoubles; ++lane) any |= some[lane];
      }
    }
    int64_t total = 0;
    for (size_t lane = 0; lane < kDoubles; ++lane) total += counts[lane];
    (*means)[row] = static_cast<double>(total) / kColumns;
  }
  return true;
}

extern "C" bool lattice_boltzmann(const Buffer* buffers) {
  constexpr int kSteps = 20;
  using Cells = std::array<Grid<float, kChannelWidth, kMoves>, kChannelLength>;
  const auto* start = buffers[0].whole<Cells>();
  const auto* is_wall = buffers[1].whole<Grid<bool, kChannelLength, kChannelWidth>>();
  auto* result = buffers[2].whole<Cells>();
  if (!start || !is_wall || !result) return false;

  alignas(64) static Populations levels[2];
  alignas(64) static Grid<float, kChannelLength, kChannelWidth> walls;
#pragma omp parallel
  {
#pragma omp for schedule(static)
    for (size_t x = 0; x < kChannelLength; ++x) {
      std::ranges::copy((*is_wall)[x], walls[x].begin());
      for (size_t y = 0; y < kChannelWidth; ++y) {
        for (size_t i = 0; i < kMoves; ++i) levels[0][x][i][kFloats + y] = (*start)[x][y][i];
      }
    }
    for (int step = 0; step < kSteps; ++step) {
#pragma omp for schedule(static)
      for (size_t x = 0; x < kChannelLength; ++x)
        collide_and_stream(levels[step % 2], walls[x].data(), x, levels[1 - step % 2]);
    }
#pragma omp for schedule(static) nowait
    for (size_t x = 0; x < kChannelLength; ++x) {
      for (size_t y = 0; y < kChannelWidth; ++y) {
        for (size_t i = 0; i < kMoves; ++i)
          (*result)[x][y][i] = levels[kSteps % 2][x][i][kFloats + y];
      }
    }
  }
  return true;
}

extern "C" bool wave_3d(const Buffer* buffers) {
  constexpr int kSteps = 20;
  const auto* start = buffers[0].whole<Cube>();
  const auto* speed = buffers[1].whole<Cube>();
  auto* result = buffers[2].whole<Cube>();
  if (!start || !speed || !result) return false;

  alignas(64) static Cube levels[2];
#pragma omp parallel
  for (int step = 0; step < kSteps; ++step) {
    const Cube& before = step < 2 ? *start : levels[step % 2];
    const Cube& now = step < 1 ? *start : levels[1 - step % 2];
    Cube& next = step == kSteps - 1 ? *result : levels[step % 2];
#pragma omp for schedule(static)
    for (size_t i = 0; i < kCubeSide; ++i) leapfrog(before, now, *speed, i, next);
  }
  return true;
}
