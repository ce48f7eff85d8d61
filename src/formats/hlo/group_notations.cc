// How HLO text lists the devices of a collective or a transfer.

#include "formats/hlo/notations.h"
#include "ir/collectives.h"
#include "ir/limits.h"
#include "support/numbers.h"

namespace tenfold::hlo {
namespace {

constexpr std::string_view kPairsKey = "_xla_send_recv_source_target_pairs";

Dims read_sizes(Scanner& in) {
  const Scanner start = in;
  const Dims sizes = in.integers("[", "]");
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 1 || size > kMaxDevices / count)
      start.fail("these sizes must make from 1 to {} devices", kMaxDevices);
    count *= size;
  }
  return sizes;
}

/// `[2,3]<=[3,2]T(1,0)`: the ids in an array of 3 by 2, transposed, and then cut into 2 rows of 3.
Groups read_iota_groups(Scanner& in) {
  const Scanner start = in;
  const Dims table = read_sizes(in);
  in.expect("<=");
  const Dims dims = read_sizes(in);
  const Dims axes = sequence(std::ssize(dims));
  const Dims order = in.accept("T(") ? in.integers("", ")") : axes;
  if (table.size() != 2 || product(table) != product(dims) ||
      !std::ranges::is_permutation(order, axes)) {
    start.fail("the groups must be [count,size]<=[sizes]T(permutation), with as many ids in both");
  }
  const Dims strides = row_major_strides(dims);
  Groups groups(table[0]);
  for (int64_t position = 0; position < product(dims); ++position) {
    int64_t id = 0;
    int64_t rest = position;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      id += rest % dims[*axis] * strides[*axis];
      rest /= dims[*axis];
    }
    groups[position / table[1]].push_back(id);
  }
  return groups;
}

Groups read_listed_groups(Scanner& in) {
  Groups groups;
  in.expect("{");
  in.list("}", [&] {
    const Scanner start = in;
    for (const int64_t id : groups.emplace_back(in.integers("{", "}"))) {
      if (id < 0) start.fail("this group has the id {}, but ids start at 0", id);
    }
  });
  return groups;
}

void read_groups(Scanner& in, const Spelling& /*spelling*/, Attributes& attributes) {
  const Groups groups = in.peek() == '[' ? read_iota_groups(in) : read_listed_groups(in);
  attributes.set({Attr::Groups, recorded_groups(groups)});
}

std::string write_groups(const Attributes& attributes, const Spelling& /*spelling*/) {
  std::string result;
  for (const Dims& group : listed_groups(attributes)) {
    result += result.empty() ? "{" : ",{";
    for (size_t i = 0; i < group.size(); ++i) result += text("{}{}", i == 0 ? "" : ",", group[i]);
    result += "}";
  }
  return text("{{{}}}", result);
}

// The other attributes of a front end are hints.
void read_send_pairs(Scanner& in, const Spelling& spelling, Attributes& attributes) {
  in.expect("{");
  in.list("}", [&] {
    const bool are_pairs = in.word("an attribute") == kPairsKey;
    in.expect("=");
    if (!are_pairs) return static_cast<void>(in.skip_value());
    const bool is_quoted = in.accept("\"");
    read_groups(in, spelling, attributes);
    if (is_quoted) in.expect("\"");
  });
}

std::string write_send_pairs(const Attributes& attributes, const Spelling& spelling) {
  if (attributes.list(Attr::Groups).empty()) return "{}";
  return text("{{{}={}}}", kPairsKey, write_groups(attributes, spelling));
}

}  // namespace

const Notation kGroups{read_groups, write_groups};
const Notation kSendPairs{read_send_pairs, write_send_pairs};

}  // namespace tenfold::hlo
