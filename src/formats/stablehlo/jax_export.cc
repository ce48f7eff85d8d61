// An export is a FlatBuffer: a portable artifact, and how the function's arguments reach it.

#include "formats/stablehlo/jax_export.h"

#include <algorithm>
#include <cstring>

#include "formats/scanner.h"
#include "formats/stablehlo/bytecode.h"
#include "formats/stablehlo/importer.h"
#include "support/fail.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

/// A FlatBuffers table, whose fields are known by their slots.
class Table {
 public:
  Table(std::string_view file, int64_t start) : file_(file), start_(start) {}

  static Table root(std::string_view file) { return {file, Table(file, 0).target(0)}; }

  uint8_t byte(int slot) const { return field(slot) != 0 ? load<uint8_t>(field(slot)) : 0; }

  std::string_view bytes(int slot) const {
    return field(slot) != 0 ? string_at(target(field(slot))) : "";
  }

  template <typename Integer>
  Dims integers(int slot) const {
    return list(slot, sizeof(Integer), [&](int64_t at) -> int64_t { return load<Integer>(at); });
  }

  std::vector<std::string_view> strings(int slot) const {
    return list(slot, kOffsetBytes, [&](int64_t at) { return string_at(target(at)); });
  }

  std::vector<Table> tables(int slot) const {
    return list(slot, kOffsetBytes, [&](int64_t at) { return Table(file_, target(at)); });
  }

 private:
  static constexpr int64_t kOffsetBytes = sizeof(uint32_t);

  std::string_view part(int64_t at, int64_t size) const {
    if (at < 0 || at + size > std::ssize(file_))
      fail(Code::InvalidArgument, {}, "the export is cut short or damaged");
    return file_.substr(at, size);
  }

  template <typename T>
  T load(int64_t at) const {
    T value;
    const std::string_view bytes = part(at, sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  int64_t target(int64_t at) const { return at + load<uint32_t>(at); }
  std::string_view string_at(int64_t at) const {
    return part(at + kOffsetBytes, load<uint32_t>(at));
  }

  /// Where a field lies, or 0 if it is absent. The vtable starts with two sizes.
  int64_t field(int slot) const {
    const int64_t vtable = start_ - load<int32_t>(start_);
    const int64_t entry = (2 + slot) * int64_t{sizeof(uint16_t)};
    const int64_t offset = entry < load<uint16_t>(vtable) ? load<uint16_t>(vtable + entry) : 0;
    return offset != 0 ? start_ + offset : 0;
  }

  template <typename Read>
  std::vector<std::invoke_result_t<Read, int64_t>> list(int slot, int64_t item_bytes,
                                                        const Read& read) const {
    std::vector<std::invoke_result_t<Read, int64_t>> items;
    if (field(slot) == 0) return items;
    const int64_t start = target(field(slot));
    for (int64_t i = 0; i < load<uint32_t>(start); ++i)
      items.push_back(read(start + kOffsetBytes + i * item_bytes));
    return items;
  }

  std::string_view file_;
  int64_t start_;
};

// The slots of the tables Exported and AbstractValue.
constexpr int kArguments = 3;
constexpr int kPlatforms = 9;
constexpr int kModule = 13;
constexpr int kKeptArguments = 15;
constexpr int kUniqueValues = 19;
constexpr int kArgumentIndices = 22;
constexpr int kSizes = 1;
constexpr int kDtype = 2;

struct Dtype {
  ElementType type;
  /// A random key is an array of so many words.
  int64_t words = 0;
};

using enum ElementType;

// By their codes. JAX's float0, which is 22, is a pred.
// clang-format off
constexpr Dtype kDtypes[] = {
  {Pred}, {S8}, {S16}, {S32}, {S64}, {U8}, {U16}, {U32}, {U64}, {F16}, {F32}, {F64}, {C64}, {C128},
  {BF16}, {S4}, {U4}, {F8E4M3B11FNUZ}, {F8E4M3FN}, {F8E4M3FNUZ}, {F8E5M2}, {F8E5M2FNUZ}, {Pred},
  {F8E4M3}, {F8E3M4}, {F8E8M0FNU}, {F4E2M1FN}, {U32, 2}, {U32, 4}, {U32, 4},
};
// clang-format on

Shape shape_of(const Table& value) {
  const uint8_t code = value.byte(kDtype);
  if (code >= std::size(kDtypes))
    fail(Code::Unimplemented, {}, "an argument has the unknown type number {}", code);
  Dims dims;
  for (const std::string_view size : value.strings(kSizes)) {
    const Source source(size, "");
    Scanner in(source);
    if (in.at_digit()) dims.push_back(in.integer());
    if (!in.at_end())
      fail(Code::Unimplemented, {}, "the size {} is symbolic, but must be static", excerpt(size));
  }
  if (kDtypes[code].words > 0) dims.push_back(kDtypes[code].words);
  return {kDtypes[code].type, std::move(dims)};
}

std::vector<Shape> argument_shapes(const Table& exported) {
  const Dims indices = exported.integers<uint32_t>(kArgumentIndices);
  std::vector<Shape> shapes;
  if (indices.empty()) {
    for (const Table& value : exported.tables(kArguments)) shapes.push_back(shape_of(value));
  }
  const std::vector<Table> unique = exported.tables(kUniqueValues);
  for (const int64_t index : indices) {
    if (index >= std::ssize(unique)) fail(Code::InvalidArgument, {}, "an argument has no type");
    shapes.push_back(shape_of(unique[index]));
  }
  return shapes;
}

int64_t platform_index(const std::vector<std::string_view>& platforms) {
  for (const std::string_view wanted : {"tenfold", "cpu"}) {
    const auto found = std::ranges::find(platforms, wanted);
    if (found != platforms.end()) return found - platforms.begin();
  }
  fail(Code::InvalidArgument, {}, "the export is for {}, but must also be for tenfold or cpu",
       excerpt(join_text(platforms, ", ")));
}

/// The module takes the platform's index if it has several, then a token for each ordered effect,
/// then the arguments that it uses.
Program with_all_arguments(Program program, const Table& exported) {
  const Values& taken = program.entry->parameters;
  const std::vector<std::string_view> platforms = exported.strings(kPlatforms);
  const Dims kept = exported.integers<uint16_t>(kKeptArguments);
  const std::vector<Shape> shapes = argument_shapes(exported);

  GraphBuilder builder(program.entry->name);
  const Values parameters = builder.parameters(shapes);
  Values arguments;
  if (platforms.size() > 1 && !taken.empty()) {
    arguments.push_back(
        builder.full(taken[0].shape(), static_cast<double>(platform_index(platforms))));
  }
  while (arguments.size() < taken.size() && taken[arguments.size()].shape().is_token())
    arguments.push_back(builder.op(Op::AfterAll, {}));
  const bool is_sharded = !program.parameter_shardings.empty();
  std::vector<std::string> shardings(is_sharded ? shapes.size() : 0);
  for (const int64_t position : kept) {
    if (position >= std::ssize(parameters) || arguments.size() >= taken.size()) break;
    if (is_sharded) shardings[position] = program.parameter_shardings[arguments.size()];
    arguments.push_back(parameters[position]);
  }
  if (shapes_of(arguments) != shapes_of(taken))
    fail(Code::InvalidArgument, {}, "the export's arguments are not those of its module");

  program.entry = builder.finish(builder.inline_call(*program.entry, arguments));
  program.parameter_shapes = shapes;
  program.parameter_shardings = std::move(shardings);
  return program;
}

/// The format has no magic number of its own, but the module within has.
std::string_view module_of(std::string_view content) {
  try {
    const std::string_view module = Table::root(content).bytes(kModule);
    return mlir::is_bytecode(module) ? module : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

std::optional<Program> read_jax_export(std::string_view content, const std::string& file_name) {
  const std::string_view module = module_of(content);
  if (module.empty()) return std::nullopt;
  Program program = import_module(mlir::read_bytecode(module, file_name));
  try {
    return with_all_arguments(std::move(program), Table::root(content));
  } catch (const Error& error) {
    throw Error(error.code(), Location::in_file(file_name), error.message());
  }
}

}  // namespace tenfold
