#pragma once

#include <span>

#include "elements/element.h"

// The kernel DSL's lanes and variables, for both parts of an element at once.
namespace tenfold::elements {

int lanes_of(const Element& element);
Element splat(const Element& element, int lanes);
Element extract(const Element& element, int lane);
/// One element with the scalars as its lanes, or with one lane if they are all the same value.
Element pack(std::span<const Element> scalars);

/// A kernel variable for each part of an element.
class ElementVariable {
 public:
  explicit ElementVariable(const Element& initial);

  Element get() const;
  void set(const Element& element) const;

 private:
  kernel::Variable re_;
  kernel::Variable im_;
  bool is_complex_;
};

}  // namespace tenfold::elements
