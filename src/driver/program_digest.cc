#include "driver/program_digest.h"

#include <bit>
#include <map>
#include <string_view>

#include "support/split_mix.h"

namespace tenfold {
namespace {

class Digest {
 public:
  /// `known` has the regions that are done, since one may be called from many places.
  explicit Digest(std::map<const Function*, uint64_t>& known) : known_(known) {}

  uint64_t of(const Function& function) {
    add(function.nodes);
    add(function.parameters);
    add(function.results);
    return hash_;
  }

 private:
  void add(int64_t number) { hash_ = SplitMix64(hash_ ^ number).bits(); }
  void add(double real) { add(std::bit_cast<int64_t>(real)); }

  void add(std::string_view bytes) {
    add(static_cast<int64_t>(std::hash<std::string_view>()(bytes)));
  }

  template <typename Item>
  void add(const std::vector<Item>& items) {
    add(std::ssize(items));
    for (const Item& item : items) add(item);
  }

  void add(const Shape& shape) {
    add(static_cast<int64_t>(shape.type()));
    add(shape.dims());
  }

  void add(const Literal& array) {
    add(array.shape());
    add(std::string_view(reinterpret_cast<const char*>(array.bytes()), array.shape().byte_size()));
  }

  void add(const Attribute& attribute) {
    add(static_cast<int64_t>(attribute.key));
    std::visit([this](const auto& value) { add(value); }, attribute.value);
  }

  void add(Value value) {
    add(int64_t{value.node->id});
    add(int64_t{value.index});
  }

  void add(const FunctionPtr& region) {
    const auto [entry, is_new] = known_.try_emplace(region.get());
    if (is_new) entry->second = Digest(known_).of(*region);
    add(static_cast<int64_t>(entry->second));
  }

  void add(const std::unique_ptr<const Node>& node) {
    add(static_cast<int64_t>(node->op));
    add(node->operands);
    add(node->attributes.all());
    add(node->regions);
    add(node->shapes);
  }

  std::map<const Function*, uint64_t>& known_;
  uint64_t hash_ = 0;
};

}  // namespace

uint64_t digest(const Function& function) {
  std::map<const Function*, uint64_t> known;
  return Digest(known).of(function);
}

}  // namespace tenfold
