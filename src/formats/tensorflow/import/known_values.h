#pragma once

#include <map>
#include <set>

#include "formats/tensorflow/import/partial_evaluation.h"
#include "tenfold/builder.h"

namespace tenfold {
struct Scope;
struct Trace;
}  // namespace tenfold

namespace tenfold::tensorflow {

/// Finds the values of expressions while their program is being built. TensorFlow computes shapes
/// and axes with ordinary ops, so they can come through calls, captures and counted loops.
class KnownValues {
 public:
  explicit KnownValues(const Builder& builder);

  /// Gives the value that a parameter of the program is going to have.
  void offer(int parameter, const Literal& value);

  /// Cheap: follows small arrays back to constants, and never specialises.
  std::optional<Literal> glance(const Expr& x);
  /// Also runs loops, and specialises on offered values.
  std::optional<Literal> insist(const Expr& x);

  /// The largest value that an s32[] in the state of a loop takes, which it runs to find out. The
  /// loop is about to be added to the innermost function.
  std::optional<int64_t> greatest_in_loop(const Values& initial, const Function& condition,
                                          const Function& body, size_t slot);

  /// The parameters whose offered values have been relied on.
  const std::set<int>& specialized() const { return specialized_; }
  /// Goes back to an earlier set, if nothing that was found since then is relied on after all.
  void restore_specialized(std::set<int> earlier) { specialized_ = std::move(earlier); }

 private:
  /// What is known at one level of effort, by function and node. Holding the functions keeps their
  /// addresses from being used again.
  struct Memory {
    bool insists;
    std::map<std::shared_ptr<Scope>, std::map<int, KnownList>> nodes = {};
  };

  std::optional<Literal> ask(Memory& memory, const Expr& x);
  MaybeKnown find(Memory& memory, size_t depth, Value value);
  MaybeKnown find_parameter(Memory& memory, size_t depth, Value parameter);

  std::shared_ptr<Trace> trace_;
  std::map<int, Literal> offered_;
  Memory glanced_{false};
  Memory insisted_{true};
  std::set<int> specialized_;
};

}  // namespace tenfold::tensorflow
