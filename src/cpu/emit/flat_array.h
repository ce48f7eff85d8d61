#pragma once

#include "cpu/emit/emitters.h"

namespace tenfold::cpu {

/// An algorithm's working memory or table. Real and imaginary parts lie apart, so that complex
/// arithmetic needs no shuffles. Copies share the memory.
class FlatArray {
 public:
  /// Uninitialised scratch memory.
  FlatArray(const Job& job, ElementType type, int64_t count);
  /// `im` is left unset unless the type is complex.
  FlatArray(ElementType type, int64_t count, kernel::Value re, kernel::Value im);

  Element read(const Index& position) const;
  void write(const Index& position, const Element& element) const;

  /// The same memory, with the real and imaginary parts in each other's roles.
  FlatArray with_parts_swapped() const;

 private:
  Storage re_;
  Storage im_;
};

/// A real number as an element of any type that is not a narrow float.
Element element_of(kernel::Builder& builder, ElementType type, double number, int lanes = 1);

}  // namespace tenfold::cpu
