// How HLO text lists the devices of a collective or a transfer.

#include "formats/hlo/notations.h"
#include "ir/collectives.h"
#include "ir/limits.h"
#include "ir/tiling.h"
#include "support/join.h"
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

/// `[3,2]T(1,0)`: the ids in an array of 3 by 2, transposed.
Dims read_transposed_ids(Scanner& in) {
  const Scanner start = in;
  const Dims dims = read_sizes(in);
  const Dims axes = sequence(std::ssize(dims));
  const Dims order = in.accept("T(") ? in.integers("", ")") : axes;
  if (!std::ranges::is_permutation(order, axes))
    start.fail("the ids must be [sizes]T(permutation), with each of the {} axes once", dims.size());
  return transposed_positions(dims, order);
}

/// `[2,3]<=[3,2]T(1,0)` cuts those ids into 2 rows of 3.
Groups read_iota_groups(Scanner& in) {
  const Scanner start = in;
  const Dims table = read_sizes(in);
  in.expect("<=");
  const Dims ids = read_transposed_ids(in);
  if (table.size() != 2 || product(table) != std::ssize(ids))
    start.fail("the groups must be [count,size]<=[sizes]T(permutation), with as many ids in both");
  Groups groups;
  for (auto first = ids.begin(); first != ids.end(); first += table[1])
    groups.emplace_back(first, first + table[1]);
  return groups;
}

struct Mesh {
  std::vector<std::string_view> names;
  Dims sizes;
  Dims ids;
};

std::string_view read_axis_name(Scanner& in) {
  in.expect("'");
  const std::string_view name = in.word("the name of a mesh axis");
  in.expect("'");
  return name;
}

/// `mesh['x'=2,'y'=2]`, and perhaps `, device_ids=(0,2,1,3)` or `, device_ids=([2,2]T(1,0))`.
Mesh read_mesh(Scanner& in) {
  const Scanner start = in;
  Mesh mesh;
  int64_t places = 1;
  in.expect("mesh[");
  in.list("]", [&] {
    mesh.names.push_back(read_axis_name(in));
    in.expect("=");
    const int64_t size = mesh.sizes.emplace_back(in.integer());
    if (size < 1 || size > kMaxDevices / places)
      start.fail("a mesh must have from 1 to {} devices", kMaxDevices);
    places *= size;
  });
  mesh.ids = sequence(places);
  if (!in.accept(",")) return mesh;
  in.expect("device_ids=(");
  const bool is_listed = in.peek() != '[';
  mesh.ids = is_listed ? in.integers("", ")") : read_transposed_ids(in);
  if (!is_listed) in.expect(")");
  if (std::ssize(mesh.ids) != places || std::ranges::min(mesh.ids) < 0)
    start.fail("this mesh needs {} ids, which start at 0", places);
  return mesh;
}

/// A mesh and `{'x','y':(2)4}`. The members of a group differ only along these axes, of which the
/// second is the part of size 4 that follows one of size 2.
Groups read_mesh_groups(Scanner& in) {
  const Mesh mesh = read_mesh(in);
  Dims sizes;
  Dims strides;
  in.expect("{");
  in.list("}", [&] {
    const Scanner start = in;
    const auto name = std::ranges::find(mesh.names, read_axis_name(in));
    if (name == mesh.names.end()) start.fail("the mesh has no such axis");
    const int64_t axis = name - mesh.names.begin();
    const int64_t whole = mesh.sizes[axis];
    const bool is_part = in.accept(":(");
    const int64_t before = is_part ? in.integer() : 1;
    if (is_part) in.expect(")");
    const int64_t size = is_part ? in.integer() : whole;
    if (before < 1 || size < 1 || whole % before != 0 || whole / before % size != 0)
      start.fail("this axis has the size {}, and so no part ({}){}", whole, before, size);
    sizes.push_back(size);
    strides.push_back(row_major_strides(mesh.sizes)[axis] * (whole / before / size));
    if (product(sizes) > std::ssize(mesh.ids)) start.fail("an axis of the mesh is used twice");
  });

  const Dims offsets = strided_offsets(sizes, strides);
  std::vector<bool> is_taken(mesh.ids.size());
  Groups groups;
  for (size_t first = 0; first < is_taken.size(); ++first) {
    if (is_taken[first]) continue;
    Dims& group = groups.emplace_back();
    for (const int64_t offset : offsets) {
      const size_t place = first + offset;
      if (place >= is_taken.size() || is_taken[place]) in.fail("an axis of the mesh is used twice");
      is_taken[place] = true;
      group.push_back(mesh.ids[place]);
    }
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
  const char first = in.peek();
  const auto read = first == '['   ? read_iota_groups
                    : first == 'm' ? read_mesh_groups
                                   : read_listed_groups;
  attributes.set({Attr::Groups, recorded_groups(read(in))});
}

std::string write_groups(const Attributes& attributes, const Spelling& /*spelling*/) {
  const auto group_text = [](const Dims& group) { return text("{{{}}}", join_text(group, ",")); };
  return text("{{{}}}", join_text(listed_groups(attributes), ",", group_text));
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
