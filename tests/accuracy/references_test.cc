// The references that are written here, against MPFR and MPC.
#include <gtest/gtest.h>

#include <cmath>

#include "accuracy/inputs.h"
#include "references/catalog.h"
#include "references/complex.h"
#include "references/multiprecision.h"
#include "references/narrow.h"
#include "references/wide.h"

namespace tenfold::references {
namespace {

using accuracy::Number;

std::vector<Literal> sampled_operands(ElementType type, int64_t samples) {
  const accuracy::Inputs inputs(type, 1, {.samples = samples});
  std::vector<Literal> operands = inputs.allocate(inputs.count());
  inputs.fill(0, inputs.count(), operands);
  return operands;
}

/// To a thousandth of an f32's ULP.
void expect_agreement(double x, double fast, long double precise) {
  const auto rounded = static_cast<double>(precise);
  if (std::isnan(rounded)) {
    EXPECT_TRUE(std::isnan(fast)) << "at " << x;
  } else if (fast != rounded) {
    EXPECT_NEAR(fast, rounded, std::max(std::abs(rounded) * 0x1p-34, 0x1p-200)) << "at " << x;
  }
}

TEST(References, InDoubleAgreeWithMpfr) {
  const std::vector<float> inputs = sampled_operands(ElementType::F32, 1000)[0].to_vector<float>();
  const std::vector<Promise> promises = all_promises();
  for (size_t i = 0; i + 1 < promises.size(); ++i) {
    const Promise& single = promises[i];
    const Promise& wide = promises[i + 1];
    if (single.type != ElementType::F32 || !wide.reference.single) continue;
    SCOPED_TRACE(single.name);
    for (size_t k = 0; k < inputs.size(); ++k) {
      const double x = inputs[k];
      const double y = inputs[inputs.size() - 1 - k];
      double fast = 0;
      single.reference.batch(&x, &y, {&fast, 1});
      expect_agreement(x, fast, wide.reference.single(x, y).real());
    }
  }
}

TEST(References, DigammaKeepsItsDigitsNearItsZeros) {
  for (const double zero : {1.4616321449683623, -0.5040830082644554, -1.5734984731623905}) {
    for (int exponent = -24; exponent < 0; ++exponent) {
      const double x = static_cast<float>(zero + std::ldexp(1, exponent));
      expect_agreement(x, narrow::digamma(x), wide::evaluate(mpfr_digamma, x));
    }
  }
}

// Both references for erf_inv start from one estimate, so the wide one is checked through erf.
TEST(References, ErfInvInvertsErf) {
  for (const double x : sampled_operands(ElementType::F64, 1000)[0].to_vector<double>()) {
    if (!(std::abs(x) < 1)) continue;
    const long double y = std::abs(wide::evaluate(wide::erf_inv, x));
    const bool is_tail = std::abs(x) > 0.5;
    const long double wanted = is_tail ? 1 - std::abs(x) : std::abs(x);
    const long double found = wide::evaluate(is_tail ? mpfr_erfc : mpfr_erf, y);
    EXPECT_LE(std::abs(found - wanted), wanted * 0x1p-62 * (1 + 2 * y * y)) << "at " << x;
  }
}

TEST(References, ComplexFormulasAgreeWithMpc) {
  const auto expect_close = [](Number z, Number found, const BigComplex& wanted) {
    EXPECT_LE(std::abs(found - wanted.rounded()), std::abs(found) * 0x1p-62) << "at " << z;
  };
  for (const Number z :
       sampled_operands(ElementType::C64, 300)[0].to_vector<std::complex<float>>()) {
    if (!(std::abs(z) > 0x1p-20 && std::abs(z) < 20) || z == Number(-1)) continue;
    BigComplex wanted(0, 400);
    mpc_tan(wanted, BigComplex(z), MPC_RNDNN);
    expect_close(z, complex::tan(z), wanted);
    mpc_exp(wanted, BigComplex(z), MPC_RNDNN);
    mpc_sub_ui(wanted, wanted, 1, MPC_RNDNN);
    expect_close(z, complex::expm1(z), wanted);
    mpc_add_ui(wanted, BigComplex(z), 1, MPC_RNDNN);
    mpc_log(wanted, wanted, MPC_RNDNN);
    expect_close(z, complex::log1p(z), wanted);
  }
}

}  // namespace
}  // namespace tenfold::references
