// Custom calls: the targets that JAX sends to every platform, and calls of host code.

#include <algorithm>

#include "formats/expansions.h"
#include "formats/scanner.h"
#include "formats/stablehlo/import/handlers.h"
#include "formats/stablehlo/import/shardings.h"
#include "ir/host_calls.h"
#include "support/numbers.h"

namespace tenfold::mlir {
namespace {

constexpr int64_t kOriginalApi = 1;
constexpr int64_t kTypedApi = 4;

/// The call's dictionary of attributes, which has several homes, or null.
const Attribute* dictionary_of(const Site& site) {
  for (const char* name : {"mhlo.backend_config", "backend_config", "mhlo.attributes"}) {
    const Attribute* config = site.find(name);
    if (config && config->kind == Attribute::Kind::Dictionary) return config;
  }
  return nullptr;
}

/// Sizes are static, so whether it holds is known.
Bundles import_shape_assertion(const Site& site) {
  if (!contains(site.known_operand(0), 0)) return {};
  const Attribute* message = site.find("error_message");
  site.reject("a shape assertion fails: {}", message ? quote(message->text) : "");
}

/// The exact answer is also an approximate one. The operands are n arrays and n initial values.
Bundles import_approximate_top_k(const Site& site) {
  const Attribute* config = dictionary_of(site);
  const Attribute* axis = config ? config->find("reduction_dim") : nullptr;
  if (!axis) site.reject("ApproxTopK needs the attribute reduction_dim");
  Values arrays = site.arrays();
  arrays.resize(arrays.size() / 2);
  Values sorted =
      site.builder().add(Op::Sort, arrays, {{Attr::Axis, axis->integer}, {Attr::Stable, true}},
                         called_computations(site));
  for (size_t i = 0; i < sorted.size(); ++i) {
    const Dims dims = site.result_shape(i).dims();
    sorted[i] = site.builder().slice(sorted[i], Dims(dims.size(), 0), dims);
  }
  return bundles_of(sorted);
}

constexpr Handler kTargets[] = {
    {"ApproxTopK", import_approximate_top_k},       {"LayoutConstraint", import_identity},
    {"SPMDFullToShardShape", import_full_to_shard}, {"SPMDShardToFullShape", import_shard_to_full},
    {"annotate_device_placement", import_identity}, {"dce_sink", import_nothing},
    {"shape_assertion", import_shape_assertion},
};

/// Each buffer's axes, from major to minor.
std::vector<Dims> read_layouts(const Site& site, std::string_view name,
                               const std::vector<Shape>& shapes) {
  const Attribute* list = site.find(name);
  const bool is_given = list && !list->elements.empty();
  if (is_given && list->elements.size() != shapes.size()) {
    site.reject("{} lists {} layouts, but needs {}", name, list->elements.size(), shapes.size());
  }
  std::vector<Dims> layouts;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Dims axes = sequence(shapes[i].rank());
    const Dims layout =
        is_given ? site.integers_in(list->elements[i], name) : Dims(axes.rbegin(), axes.rend());
    if (!std::is_permutation(layout.begin(), layout.end(), axes.begin(), axes.end())) {
      site.reject("entry {} of {} must list each axis of {} once", i, name, shapes[i].to_string());
    }
    layouts.emplace_back(layout.rbegin(), layout.rend());
  }
  return layouts;
}

/// The position among the leaves of `shape` of the one that `path` leads to.
int64_t leaf_position(const Site& site, const Shape& shape, const Dims& path) {
  int64_t position = 0;
  const Shape* part = &shape;
  for (const int64_t index : path) {
    const std::vector<Shape>& elements = part->tuple_elements();
    if (index < 0 || index >= std::ssize(elements)) {
      site.reject("an alias names element {} of {}, which has none", index, part->to_string());
    }
    for (int64_t i = 0; i < index; ++i) position += std::ssize(elements[i].leaves());
    part = &elements[index];
  }
  if (part->is_tuple()) site.reject("an alias names the tuple {}, not an array", part->to_string());
  return position;
}

Dims read_aliases(const Site& site) {
  Dims pairs;
  const Attribute* aliases = site.find("output_operand_aliases");
  if (!aliases || aliases->elements.empty()) return pairs;
  std::vector<Shape> results;
  for (size_t i = 0; i < site.op().results.size(); ++i) results.push_back(site.result_shape(i));
  const Shape output = results.size() == 1 ? results[0] : Shape::tuple(results);
  const Bundle input = Bundle::tuple(site.operands());
  for (const Attribute& alias : aliases->elements) {
    const auto path = [&](std::string_view name) {
      const Attribute* field = alias.find(name);
      return field ? site.integers_in(*field, name) : Dims();
    };
    const Attribute* index = alias.find("operand_index");
    const int64_t result = leaf_position(site, output, path("output_tuple_indices"));
    const int64_t operand = leaf_position(
        site, input.shape, joined({index ? index->integer : 0}, path("operand_tuple_indices")));
    const Shape result_shape = output.leaves()[result];
    if (result_shape != input.leaves[operand].shape()) {
      site.reject("an alias joins {} and {}, but they must have the same shape",
                  result_shape.to_string(), input.leaves[operand].shape().to_string());
    }
    pairs.insert(pairs.end(), {result, operand});
  }
  return pairs;
}

/// A dictionary implies the typed interface, whatever version the call states.
Attributes host_call_attributes(const Site& site) {
  const Attribute* dictionary = dictionary_of(site);
  const Attribute* config = site.find("backend_config");
  const int64_t api = dictionary ? kTypedApi : site.integer("api_version", kOriginalApi);
  if (api < 0 || api > kTypedApi) {
    site.reject("api_version is {}, but must be from 0 to {}", api, kTypedApi);
  }
  return {{Attr::Target, site.string("call_target_name")},
          {Attr::SideEffect, site.integer("has_side_effect", 0)},
          {Attr::ApiVersion, api},
          {Attr::Config, dictionary ? to_text(*dictionary)
                         : config   ? config->text
                                    : ""},
          {Attr::OutputAliases, read_aliases(site)},
          {Attr::Sharding, placement_of(site)}};
}

Bundles import_host_call(const Site& site) {
  GraphBuilder& builder = site.builder();
  Values operands = leaves_of(site.operands());
  std::vector<Shape> shapes = site.result_leaves();
  const std::vector<Dims> given = read_layouts(site, "operand_layouts", shapes_of(operands));
  const std::vector<Dims> made = read_layouts(site, "result_layouts", shapes);
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = builder.transpose(operands[i], given[i]);
  }
  for (size_t i = 0; i < shapes.size(); ++i) {
    shapes[i] = shapes[i].with_dims(pick(shapes[i].dims(), made[i]));
  }
  if (const Attribute* tilings = site.find("result_tilings"); tilings && !tilings->elements.empty())
    site.unsupported("tiled layouts are not supported");
  Attributes attributes = host_call_attributes(site);
  attributes.set({Attr::OperandLayouts, recorded_layouts(given)});
  attributes.set({Attr::ResultLayouts, recorded_layouts(made)});
  Values results = builder.add(Op::CustomCall, operands, std::move(attributes), {}, shapes);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = builder.transpose(results[i], inverse_permutation(made[i]));
  }
  return site.as_results(results);
}

}  // namespace

Bundles import_custom_call(const Site& site) {
  const std::string& target = site.string("call_target_name");
  for (const Handler& handler : kTargets) {
    if (handler.name == target) return handler.import(site);
  }
  if (const std::optional<Values> results = add_builtin_call(
          site.builder(), target, leaves_of(site.operands()), site.result_leaves())) {
    return site.as_results(*results);
  }
  std::optional<Bundles> own = import_own_op(site, target, dictionary_of(site));
  return own ? *std::move(own) : import_host_call(site);
}

}  // namespace tenfold::mlir
