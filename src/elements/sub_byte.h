#pragma once

#include "kernel/value.h"
#include "tenfold/shape.h"

// An element of less than a byte is held in a whole one, and a signed integer is extended with its
// sign, so that it compares, converts and indexes as an s8 does. In memory the high bits are zero.
// Both functions leave every other type as it is.
namespace tenfold::elements {

/// The element that lies in the low bits of `byte`, whatever the others hold.
kernel::Value from_low_bits(kernel::Value byte, ElementType type);

/// The element with its high bits cleared.
kernel::Value to_low_bits(kernel::Value x, ElementType type);

}  // namespace tenfold::elements
