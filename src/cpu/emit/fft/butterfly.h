#pragma once

#include "cpu/loops.h"

// The parts of a Fourier transform that happen in registers.
namespace tenfold::cpu {

/// Of complex elements.
Element sum_of(const Element& a, const Element& b);
Element difference_of(const Element& a, const Element& b);
Element product_of(const Element& a, const Element& b);

/// The forward transform of a few complex elements, in each lane.
Elements butterfly(const Elements& x);

/// Takes `chunk` lanes from each vector in turn, and cuts the result into as many vectors again:
/// {a0 a1 a2 a3} and {b0 b1 b2 b3} in chunks of one give {a0 b0 a1 b1} and {a2 b2 a3 b3}.
kernel::Values interleave(kernel::Values vectors, int chunk);

}  // namespace tenfold::cpu
