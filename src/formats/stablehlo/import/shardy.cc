#include "formats/stablehlo/import/shardy.h"

#include <algorithm>
#include <map>

#include "formats/stablehlo/text/lexer.h"
#include "ir/limits.h"
#include "ir/tiling.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

struct Mesh {
  std::vector<std::string> names;
  Dims sizes;
  /// The partition at each place, if they are not in order.
  Dims ids;
};

/// Parts of a mesh, each of which is (place / stride) % size.
struct Axes {
  Dims strides;
  Dims sizes;

  void add(int64_t stride, int64_t size) {
    strides.push_back(stride);
    sizes.push_back(size);
  }
};

/// `<["x"=2, "y"=4], device_ids=[...]>`
Mesh read_mesh(Lexer& in) {
  Mesh mesh;
  in.accept("#sdy.");
  in.expect("mesh");
  in.expect("<");
  in.expect("[");
  int64_t places = 1;
  in.list("]", [&] {
    mesh.names.push_back(in.string());
    if (std::ranges::count(mesh.names, mesh.names.back()) > 1)
      in.fail("the mesh has two axes {}", excerpt(mesh.names.back()));
    in.expect("=");
    mesh.sizes.push_back(in.integer());
    if (mesh.sizes.back() < 1 || mesh.sizes.back() > kMaxDevices / places)
      in.fail("a mesh must have from 1 to {} devices", kMaxDevices);
    places *= mesh.sizes.back();
  });
  if (in.accept(",")) {
    in.expect("device_ids");
    in.expect("=");
    mesh.ids = in.integers("[", "]");
    if (std::ssize(mesh.ids) != places)
      in.fail("a mesh of {} devices lists {}", places, mesh.ids.size());
    Dims sorted = mesh.ids;
    std::ranges::sort(sorted);
    if (!mesh.names.empty() && sorted != sequence(places))
      in.fail("the mesh must list each of its {} devices once", places);
  }
  in.expect(">");
  return mesh;
}

/// `"x"`, or `"x":(2)4`, which is the part of size 4 that follows one of size 2.
void read_axis(Lexer& in, const Mesh& mesh, Axes& axes) {
  const std::string name = in.string();
  const int64_t axis = std::ranges::find(mesh.names, name) - mesh.names.begin();
  if (axis == std::ssize(mesh.names)) in.fail("the mesh has no axis {}", excerpt(name));
  const int64_t whole = mesh.sizes[axis];
  int64_t before = 1;
  int64_t size = whole;
  if (in.accept(":")) {
    in.expect("(");
    before = in.integer();
    in.expect(")");
    size = in.integer();
    if (before < 1 || size < 1 || whole % before != 0 || whole / before % size != 0)
      in.fail("the axis {} has the size {}, and so no part ({}){}", excerpt(name), whole, before,
              size);
  }
  if (size > product(mesh.sizes) / product(axes.sizes))
    in.fail("an axis of the mesh is used twice");
  axes.add(row_major_strides(mesh.sizes)[axis] * (whole / before / size), size);
}

/// Adds the parts of the mesh that are not among the axes.
void complete(const Lexer& in, Axes& axes, int64_t places) {
  std::map<int64_t, int64_t> sizes = {{places, 1}};
  for (size_t i = 0; i < axes.sizes.size(); ++i) {
    if (axes.sizes[i] > 1) sizes[axes.strides[i]] = axes.sizes[i];
  }
  int64_t covered = 1;
  for (const auto& [stride, size] : sizes) {
    if (stride % covered != 0) in.fail("parts of one axis of the mesh overlap");
    axes.add(covered, stride / covered);
    covered = stride * size;
  }
  if (product(axes.sizes) != places) in.fail("an axis of the mesh is used twice");
}

Mesh mesh_named(const ModuleImport& module, const std::string& name) {
  const Attribute* mesh = module.mesh(name);
  if (!mesh) fail(Code::InvalidArgument, {}, "the module has no mesh {}", excerpt(name));
  Document document(mesh->text, "");
  Lexer in(document);
  return read_mesh(in);
}

const Attribute& field(const Attribute& owner, std::string_view name) {
  const Attribute* value = owner.find(name);
  if (!value) fail(Code::InvalidArgument, {}, "{} lacks {}", excerpt(to_text(owner)), name);
  return *value;
}

/// A #stablehlo.mesh_axis or #stablehlo.axis_ref, as Shardy writes it.
std::string axis_text(const Attribute& axis) {
  std::string name = to_text(field(axis, "name"));
  if (const Attribute* size = axis.find("size")) return text("{}={}", name, size->integer);
  const Attribute* part = axis.find("sub_axis_info");
  if (!part) return name;
  return text("{}:({}){}", name, field(*part, "pre_size").integer, field(*part, "size").integer);
}

/// A symbol, a #sdy.mesh or a #stablehlo.mesh.
Mesh mesh_of(const ModuleImport& module, const Attribute& mesh) {
  if (mesh.kind == Attribute::Kind::Symbol || mesh.kind == Attribute::Kind::String)
    return mesh_named(module, mesh.text);
  std::string spelled = mesh.text;
  if (mesh.kind == Attribute::Kind::Struct) {
    spelled = text("mesh<[{}]", join_text(field(mesh, "axes").elements, ",", axis_text));
    const Attribute* ids = mesh.find("device_ids");
    if (ids && ids->kind == Attribute::Kind::Dense && ids->type.element == ElementType::S64 &&
        product(ids->type.dims) <= kMaxDevices) {
      const Literal listed = expanded(*ids);
      spelled += text(", device_ids=[{}]", join_text(listed.values<int64_t>(), ","));
    } else if (ids) {
      fail(Code::InvalidArgument, {}, "device_ids must be a tensor of i64");
    }
    spelled += ">";
  }
  Document document(spelled, "");
  Lexer in(document);
  return read_mesh(in);
}

class ShardingReader {
 public:
  explicit ShardingReader(const ModuleImport& module) : module_(module) {}

  const Mesh& widest_mesh() const { return widest_mesh_; }

  std::vector<StatedSharding> read_all(const Attribute& attribute) {
    Document document(attribute.text, "");
    Lexer in(document);
    if (!in.accept("#sdy.sharding_per_value")) {
      in.expect("#sdy.sharding");
      return {read_one(in)};
    }
    std::vector<StatedSharding> shardings;
    in.expect("<");
    in.expect("[");
    in.list("]", [&] { shardings.push_back(read_one(in)); });
    return shardings;
  }

 private:
  Mesh read_mesh_or_name(Lexer& in) const {
    return in.peek() == '@' ? mesh_named(module_, in.symbol()) : read_mesh(in);
  }

  /// `<@mesh, [{"x", ?}p1, {}], replicated={"y"}, unreduced={"z"}>`
  StatedSharding read_one(Lexer& in) {
    in.expect("<");
    const Mesh mesh = read_mesh_or_name(in);
    if (mesh.names.size() > widest_mesh_.names.size()) widest_mesh_ = mesh;
    StatedSharding stated;
    Tiling tiling;
    Axes used;
    const auto read_axes = [&](Axes& axes) {
      const int64_t before = product(axes.sizes);
      in.expect("{");
      in.list("}", [&] {
        if (!in.accept("?")) return read_axis(in, mesh, axes);
        stated.open_axes.push_back(std::ssize(tiling.tiles));
      });
      return product(axes.sizes) / before;
    };
    in.expect(",");
    in.expect("[");
    in.list("]", [&] {
      tiling.tiles.push_back(read_axes(used));
      if (in.accept("p")) in.integer();
    });
    while (in.accept(",")) {
      Axes replicated;
      const bool is_unreduced = in.accept("unreduced");
      if (!is_unreduced) in.expect("replicated");
      in.expect("=");
      const int64_t count = read_axes(is_unreduced ? used : replicated);
      if (is_unreduced) tiling.terms *= count;
    }
    in.expect(">");

    if (mesh.names.empty() && !mesh.ids.empty())
      return {text("{{maximal device={}}}", mesh.ids[0])};
    tiling.copies = product(mesh.sizes) / product(used.sizes);
    complete(in, used, product(mesh.sizes));
    tiling.partitions = strided_offsets(used.sizes, used.strides);
    if (!mesh.ids.empty()) tiling.partitions = pick(mesh.ids, tiling.partitions);
    tiling.sort_copies();
    stated.text = tiling.to_string();
    return stated;
  }

  const ModuleImport& module_;
  Mesh widest_mesh_;
};

/// Places within an attribute's own text would mean nothing to the user.
template <typename Read>
auto located_at(const Operation& user, const Read& read, std::string_view part = "a sharding") {
  try {
    return read();
  } catch (const Error& error) {
    fail(error.code(), user.location, "{}: in {}: {}", user.name, part, error.message());
  }
}

}  // namespace

std::vector<StatedSharding> read_shardings(const ModuleImport& module, const Attribute& attribute,
                                           const Operation& user) {
  return located_at(user, [&] { return ShardingReader(module).read_all(attribute); });
}

Groups read_mesh_groups(const ModuleImport& module, const Attribute& attribute,
                        const Operation& user) {
  const auto read = [&] {
    const Mesh mesh = mesh_of(module, field(attribute, "mesh"));
    const std::string listed = join_text(field(attribute, "axes").elements, ",", axis_text) + "}";
    Document document(listed, "");
    Lexer in(document);
    Axes axes;
    in.list("}", [&] { read_axis(in, mesh, axes); });
    const int64_t count = product(mesh.sizes) / product(axes.sizes);
    complete(in, axes, product(mesh.sizes));
    // The listed axes come first, so the group changes fastest.
    const Dims places = strided_offsets(axes.sizes, axes.strides);
    Groups groups(count);
    for (int64_t i = 0; i < std::ssize(places); ++i)
      groups[i % count].push_back(mesh.ids.empty() ? places[i] : mesh.ids[places[i]]);
    std::ranges::sort(groups);
    return groups;
  };
  return located_at(user, read, "replica_groups");
}

int64_t mesh_size(const ModuleImport& module, const Attribute& mesh, const Operation& user) {
  return located_at(user, [&] { return product(mesh_of(module, mesh).sizes); });
}

Dims read_manual_axes(const ModuleImport& module, const Operation& computation) {
  return located_at(computation, [&] {
    ShardingReader reader(module);
    for (const char* name : {"in_shardings", "out_shardings"}) {
      if (const Attribute* shardings = computation.find(name)) reader.read_all(*shardings);
    }
    Dims pairs;
    const Attribute* listed = computation.find("manual_axes");
    if (!listed || reader.widest_mesh().names.empty()) return pairs;
    Document document(listed->text, "");
    Lexer in(document);
    while (!in.at_end() && !in.accept("{")) in.advance(1);
    Axes axes;
    in.list("}", [&] { read_axis(in, reader.widest_mesh(), axes); });
    for (size_t i = 0; i < axes.sizes.size(); ++i)
      pairs.insert(pairs.end(), {axes.strides[i], axes.sizes[i]});
    return pairs.empty() ? Dims{1, 1} : pairs;
  });
}

}  // namespace tenfold::mlir
