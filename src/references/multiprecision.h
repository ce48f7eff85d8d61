#pragma once

#include <mpc.h>
#include <mpfr.h>

#include <complex>

// Owners of MPFR's and MPC's numbers, which convert to the pointers that those libraries take.
namespace tenfold::references {

/// Enough for a few roundings before the one to long double.
constexpr mpfr_prec_t kWorkingPrecision = 120;

class BigReal {
 public:
  explicit BigReal(long double value = 0, mpfr_prec_t precision = kWorkingPrecision) {
    mpfr_init2(number_, precision);
    mpfr_set_ld(number_, value, MPFR_RNDN);
  }
  BigReal(const BigReal&) = delete;
  BigReal& operator=(const BigReal&) = delete;
  ~BigReal() { mpfr_clear(number_); }

  operator mpfr_ptr() { return number_; }
  long double rounded() const { return mpfr_get_ld(number_, MPFR_RNDN); }

 private:
  mpfr_t number_;
};

class BigComplex {
 public:
  explicit BigComplex(std::complex<long double> value = 0,
                      mpfr_prec_t precision = kWorkingPrecision) {
    mpc_init2(number_, precision);
    mpc_set_ld_ld(number_, value.real(), value.imag(), MPC_RNDNN);
  }
  BigComplex(const BigComplex&) = delete;
  BigComplex& operator=(const BigComplex&) = delete;
  ~BigComplex() { mpc_clear(number_); }

  operator mpc_ptr() { return number_; }
  std::complex<long double> rounded() const {
    return {mpfr_get_ld(mpc_realref(number_), MPFR_RNDN),
            mpfr_get_ld(mpc_imagref(number_), MPFR_RNDN)};
  }

 private:
  mpc_t number_;
};

}  // namespace tenfold::references
