#pragma once

#include "formats/scanner.h"
#include "tenfold/shape.h"

namespace tenfold::hlo {

/// How an array lies in XLA's memory. Only bitcasts and custom calls depend on it.
struct Layout {
  Dims minor_to_major;  ///< Empty if the text gives none, which means row-major.
  bool tiled = false;
  std::vector<Layout> elements = {};  ///< Of a tuple.
};

struct DeclaredShape {
  Shape shape;
  Layout layout;
};

bool at_array_shape(Scanner in);
bool at_shape(const Scanner& in);

/// Reads a shape such as `(f32[2,3]{1,0:T(8)}, token[])`.
DeclaredShape read_shape(Scanner& in);

/// Reads a shape that its contents follow, so that braces are not always a layout.
Shape read_literal_shape(Scanner& in);

/// Throws if tuples nest `depth` deep and that is too deep.
void check_tuple_depth(const Scanner& in, int depth);

}  // namespace tenfold::hlo
