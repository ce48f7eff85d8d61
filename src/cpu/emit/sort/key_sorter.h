#pragma once

#include "cpu/emit/flat_array.h"

namespace tenfold::cpu {

/// An order on the elements of a type that is not complex, as signed integer keys.
struct KeyOrder {
  ElementType type;
  bool is_descending;
  /// Whether -0 comes before +0.
  bool is_total;

  /// The keys are numbers of this many bits.
  int bits() const;
  /// S32 or S64.
  ElementType key_type() const;
  Element key(const Element& element) const;
  /// The inverse, for an order without ties on a type as wide as its keys.
  Element element(const Element& key) const;
};

/// A stable ascending argsort of integer keys: a rank sort for a few, an LSD radix sort for more.
class KeySorter {
 public:
  KeySorter(const Job& job, const KeyOrder& order, int64_t capacity);

  /// To be filled before each sort.
  const FlatArray& keys() const { return keys_; }
  /// How many keys a vector holds.
  int lanes() const { return lanes_; }

  /// Orders the first `count` keys, at least one, and leaves them where they are.
  void sort(const Index& count);
  /// The original position of the key that comes `rank`th in the last sort's order.
  Index position(const Index& rank) const;

 private:
  struct Digits {
    int bits;
    int count;
    int64_t values() const { return int64_t{1} << bits; }
  };

  void sort_by_ranks(const Index& count);
  kernel::Value ranks_of(const Index& first, int lanes, const Index& count) const;
  Index sort_by_digits(const Index& count);
  void count_digits(const Index& count, Digits digits, const FlatArray& counts);
  void distribute(const Index& from, const Index& count, const FlatArray& counters,
                  FunctionRef<Index(const Index& record)> counter_of);

  const Job& job_;
  kernel::Builder& builder_;
  KeyOrder order_;
  int64_t capacity_;
  int lanes_;
  /// Wide enough for a key and for a position.
  ElementType word_;
  FlatArray keys_;
  /// Two runs of `capacity_` records, each of two words: a position and its key.
  FlatArray records_;
  /// The first record of the run that holds the order.
  Index sorted_run_;
};

}  // namespace tenfold::cpu
