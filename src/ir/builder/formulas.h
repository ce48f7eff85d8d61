#pragma once

#include "ir/element_type.h"
#include "tenfold/builder.h"

// Functions that every framework has, but that are not ops.
namespace tenfold {

inline Expr is_nan(const Expr& x) {
  return compare(Comparison::Ne, x, x);
}

/// The complex conjugate. Any other type stays.
inline Expr conjugate(const Expr& x) {
  return is_complex(x.type()) ? make_complex(real(x), -imag(x)) : x;
}

}  // namespace tenfold
