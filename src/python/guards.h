#pragma once

#include <vector>

#include "python/object.h"

namespace tenfold::python {

/// What must still hold for traced code to be valid, as steps that each get a value from an earlier
/// step's and check it. python/tenfold/array/_guards.py writes them, and says what each kind means.
class Guards {
 public:
  Guards() = default;
  explicit Guards(const Object& steps);

  /// Appends to `inputs` the values that the code takes beside the call's own leaves.
  bool hold(PyObject* arguments, std::vector<Object>& inputs) const {
    return steps_.empty() || run(arguments, inputs);
  }

 private:
  enum class Access : uint8_t { Fixed, Borrowed, Arguments, Inputs, Same, Item, Attribute, Call };
  enum class Check : uint8_t { None, Is, Equals, Type, Address, Size, Bytes, Input };

  struct Step {
    Access access;
    Check check;
    int64_t parent;
    PyObject* key;
    Object expected;
  };

  bool run(PyObject* arguments, std::vector<Object>& inputs) const;
  static bool passes(const Step& step, const Object& value);

  std::vector<Step> steps_;
  std::vector<Object> keys_;
};

}  // namespace tenfold::python
