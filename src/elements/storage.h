#pragma once

#include <memory>
#include <vector>

#include "elements/chunks.h"
#include "elements/element_lanes.h"
#include "elements/index.h"

namespace tenfold::elements {

/// An emitter's private memory. It is free for others once the last reference to it is gone.
struct Scratch {
  kernel::Value pointer;
};
using ScratchPtr = std::shared_ptr<const Scratch>;

/// Where the elements of an array are: in memory, in registers, or both for a small constant.
struct Storage {
  ElementType type = ElementType::Pred;
  Dims dims;
  /// In elements.
  Dims strides;
  /// The flattened position of the first element held. Not zero for a tile of an array.
  Index origin;

  kernel::Value pointer;
  /// Set if the memory is scratch, which this keeps.
  ScratchPtr scratch;

  /// Row-major scalars. Those that are lanes of one vector merge again when they are read.
  std::vector<Element> registers;

  /// Set if nothing else writes between the elements of a strided row, so that a store may rewrite
  /// what lies there.
  bool owns_gaps = false;

  /// Row-major.
  static Storage at(kernel::Value pointer, const Shape& shape);
  static Storage in(ScratchPtr scratch, const Shape& shape);
  /// Holds just `box` of an array, which is still addressed by the whole array's points.
  static Storage of_box(ScratchPtr scratch, ElementType type, const Box& box);
  /// With its elements yet to be written.
  static Storage in_registers(const Shape& shape);
  static Storage of_scalar(ElementType type, const Element& element);
  static Storage of_constant(kernel::Builder& builder, const Literal& array);

  bool in_memory() const { return pointer.is_set(); }

  /// Of an element in memory. The point has one lane.
  kernel::Value address(kernel::Builder& builder, const Point& point) const;

  /// The result has one lane if the point is the same in every lane.
  Element read(kernel::Builder& builder, const Point& point) const;
  /// Registers take static points only.
  void write(kernel::Builder& builder, const Point& point, const Element& element);

  /// The same memory, promised not to change while it is read through the result. Its loads can
  /// then be merged and hoisted.
  Storage sealed() const;
  /// A copy in registers, of a tiny array.
  Storage loaded(kernel::Builder& builder) const;
  /// A copy in read-only memory, if this is in registers only.
  Storage spilled(kernel::Builder& builder) const;
};

/// Loads `lanes` consecutive elements.
Element load_elements(ElementType type, kernel::Value pointer, int lanes = 1);
/// Stores as many consecutive elements as `element` has lanes.
void store_elements(kernel::Value pointer, const Element& element);

}  // namespace tenfold::elements
