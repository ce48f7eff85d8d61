#pragma once

#include <span>

#include "python/object.h"

namespace tenfold::python {

/// Static values are the same only if their types are too, unlike 1, 1.0 and True.
bool is_same(PyObject* a, PyObject* b);

/// All of a nest of containers but its leaves, which are arrays and Python's numbers.
class Structure {
 public:
  Structure() { words_.reserve(32); }

  // These describe one value after another.
  /// With `sort_keys`, the order in which a dict was filled does not matter.
  void add(PyObject* value, std::vector<Object>& leaves, bool sort_keys = false, int depth = 0);
  /// Takes a value as a whole. It must be hashable.
  void add_static(PyObject* value);
  /// So many values follow.
  void begin_tuple(int64_t size);
  /// So many pairs of a static key and a value follow.
  void begin_dict(int64_t size);

  /// Once the structure is complete, this adds more to tell it from others by.
  void distinguish(int64_t word) { words_.push_back(word); }

  /// Takes the leaves over.
  Object rebuild(std::span<Object> leaves) const;

  const std::vector<Object>& statics() const { return statics_; }
  Structure copy() const;
  uint64_t hash() const;
  bool operator==(const Structure& other) const;

 private:
  enum class Kind : uint8_t { Leaf, Static, Tuple, List, Dict, Custom };
  struct Cursor;

  void begin(Kind kind, int64_t size = 0);
  Object rebuild(Cursor& cursor) const;

  /// A kind and a size for each value, in pre-order.
  std::vector<int64_t> words_;
  std::vector<Object> statics_;
  uint64_t statics_hash_ = 0;
};

inline constexpr char kStructureName[] = "tenfold.Structure";
using StructureCapsule = Capsule<Structure, kStructureName>;

/// The pair of a list of the leaves and the structure's capsule.
Object pair_of(const std::vector<Object>& leaves, Structure structure);

}  // namespace tenfold::python
