#pragma once

#include <memory>

#include "elements/storage.h"
#include "ir/value_table.h"
#include "support/fail.h"

namespace tenfold::elements {

/// The values of one function that are stored at this point of the code. Any other value is
/// computed wherever it is needed.
class Bindings {
 public:
  explicit Bindings(const Function& function) : storages_(function) {}

  const Storage* find(Value value) const { return storages_[value].get(); }
  const Storage& at(Value value) const {
    TENFOLD_ASSERT(find(value) != nullptr);
    return *find(value);
  }
  void bind(Value value, Storage storage) {
    storages_[value] = std::make_unique<Storage>(std::move(storage));
  }
  void unbind(Value value) { storages_[value].reset(); }

 private:
  ValueTable<std::unique_ptr<Storage>> storages_;
};

}  // namespace tenfold::elements
