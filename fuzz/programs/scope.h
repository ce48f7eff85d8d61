#pragma once

#include <vector>

#include "ir/graph_builder.h"
#include "programs/sample.h"
#include "programs/values.h"
#include "support/function_ref.h"

// The compiler may fuse a product with a sum, regroup a sum, and approximate a function. None of
// that shows in small whole numbers, so the generator keeps a bound for each array of floats, and
// tames those that are wild before such an op gets them. Results can then be compared bit for bit.
namespace tenfold::fuzz {

struct Term {
  Value value;
  /// Its finite floats are whole numbers of at most this magnitude.
  double bound = kWild;

  const Shape& shape() const { return value.shape(); }
  const Dims& dims() const { return value.dims(); }
  int64_t rank() const { return value.rank(); }
  ElementType type() const { return value.type(); }
};

using Terms = std::vector<Term>;

Values values_of(const Terms& terms);
bool is_inexact(ElementType type);

/// One function while it is generated, with the arrays that its steps have made so far.
class Scope {
 public:
  /// The entry, which adds parameters and their arguments as it needs them.
  Scope(Choices& choices, Sample& sample, DeviceGrid devices, int64_t most_elements);
  /// A region that runs `trips` times, with parameters like these.
  Scope(Scope& outer, const Terms& parameters, bool in_lockstep, int64_t trips = 1);

  Choices& choose;
  GraphBuilder b;

  /// No array should have more.
  int64_t most_elements() const { return most_elements_; }
  int depth() const { return depth_; }
  bool is_entry() const { return sample_ != nullptr; }
  DeviceGrid devices() const { return devices_; }
  /// Whether there are several devices, and all of them get here equally often.
  bool is_in_lockstep() const { return is_in_lockstep_; }
  const Terms& parameters() const { return parameters_; }

  /// Offers an array to later steps.
  Term keep(Value value, double bound = kWild);
  void keep_all(const Values& values, double bound = kWild);
  /// In the entry only: a result that is right within a tolerance, and so feeds no other step.
  void keep_approximate(Value value, test::Tolerance tolerance);
  /// In the entry only.
  Term argument(const Contents& contents);

  /// Mostly a recent one.
  Term any();
  /// Of at least this rank.
  Term any(int64_t least_rank);
  Terms several(int64_t least, int64_t most);
  /// From the arrays so far if possible, converted and rearranged as needed.
  Term array(const Shape& shape);
  /// Indices that are mostly from 0 to `most`.
  Value indices(const Shape& shape, int64_t most);
  /// Says that an s32[] is a loop's counter, and so a likely index.
  void count_with(Value counter) { counter_ = counter; }

  Term convert(Term x, ElementType type);
  Term tame(Term x, double bound);
  Term without_nan(Term x);
  /// For an op that would tell one NaN from another.
  Term with_one_nan(Term x);
  /// Whole numbers from -3 to 3.
  Term finite(Term x) { return tame(without_nan({x.value}), 3); }
  /// Hides a rounded product from the additions that follow.
  Value fence(Value x);

  /// The entry returns what no step has used, and a few more.
  void finish_entry();

 private:
  struct Entry {
    Term term;
    bool is_used = false;
  };

  struct Result {
    Value value;
    test::Tolerance tolerance = {};
  };

  Term use(Entry& entry);
  Term fresh(const Shape& shape);
  Term rearranged(Term x, const Dims& dims);

  Sample* sample_ = nullptr;
  DeviceGrid devices_;
  bool is_in_lockstep_;
  int64_t most_elements_;
  int depth_ = 0;
  Terms parameters_;
  std::vector<Entry> pool_;
  std::vector<Result> approximate_;
  Value counter_;
};

}  // namespace tenfold::fuzz
