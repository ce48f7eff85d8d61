// Chains of calls into the C library, each waiting for the one before, to time their latency.
#include <cmath>
#include <cstdint>

namespace {

template <typename Function>
double chain(Function function, const double* inputs, int64_t count, double zero) {
  double y = 0;
  for (int64_t i = 0; i < count; ++i) y = function(inputs[i] + y * zero);
  return y;
}

}  // namespace

#define CHAIN(name, expression)                                                      \
  extern "C" double chain_##name(const double* inputs, int64_t count, double zero) { \
    return chain([](double x) { return expression; }, inputs, count, zero);          \
  }

CHAIN(identity, x)
CHAIN(exp, std::exp(x))
CHAIN(log, std::log(x))
CHAIN(sin, std::sin(x))
CHAIN(cos, std::cos(x))
