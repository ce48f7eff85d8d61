#include "formats/stablehlo/text/clauses.h"

#include "formats/stablehlo/text/attributes.h"

namespace tenfold::mlir {
namespace {

struct Clause;
using ClauseReader = void (*)(Lexer& in, const Clause& clause, NamedAttributes& out);

void read_plain(Lexer& in, const Clause& clause, NamedAttributes& out);

struct Clause {
  std::string_view op;
  /// Or kLeading or kTrailing.
  std::string_view keyword;
  /// The attribute's name in the generic form.
  std::string_view attribute;
  ClauseReader read = read_plain;
  /// The name of the enum or struct that the value is.
  std::string_view kind = {};
};

constexpr std::string_view kLeading = "<";
constexpr std::string_view kTrailing = ">";

void add(NamedAttributes& out, std::string_view name, Attribute value) {
  out.push_back({std::string(name), std::move(value)});
}

void read_plain(Lexer& in, const Clause& clause, NamedAttributes& out) {
  add(out, clause.attribute, read_untyped_attribute(in));
}

Attribute enum_value(Lexer& in, const Clause& clause) {
  return Attribute::of_enum(std::string(clause.kind),
                            std::string(in.identifier(text("a value of {}", clause.kind))));
}

void read_enum(Lexer& in, const Clause& clause, NamedAttributes& out) {
  add(out, clause.attribute, enum_value(in, clause));
}

void accept_enum_clause(Lexer& in, const Clause& clause, NamedAttributes& out) {
  if (!in.peek_identifier().empty()) read_enum(in, clause, out);
}

void read_enums(Lexer& in, const Clause& clause, NamedAttributes& out) {
  std::vector<Attribute> values;
  in.expect("[");
  in.list("]", [&] { values.push_back(enum_value(in, clause)); });
  add(out, clause.attribute, Attribute::of_array(std::move(values)));
}

void read_struct(Lexer& in, const Clause& clause, NamedAttributes& out) {
  NamedAttributes fields;
  read_fields(in, "<", ">", fields);
  add(out, clause.attribute, Attribute::of_struct(std::string(clause.kind), std::move(fields)));
}

/// A Shardy attribute, whose name the pretty form leaves out, at times with its angle brackets.
void read_opaque(Lexer& in, const Clause& clause, NamedAttributes& out) {
  const std::string_view body = in.skip_brackets();
  add(out, clause.attribute,
      Attribute::opaque(body.starts_with('<') ? text("#{}{}", clause.kind, body)
                                              : text("#{}<{}>", clause.kind, body)));
}

/// `@name = <["x"=2]>`
void read_mesh(Lexer& in, const Clause& clause, NamedAttributes& out) {
  add(out, "sym_name", Attribute::of_string(in.symbol()));
  in.expect("=");
  read_opaque(in, clause, out);
}

/// `@name`, which the generic form holds as a string.
void read_target(Lexer& in, const Clause& clause, NamedAttributes& out) {
  add(out, clause.attribute, Attribute::of_string(in.symbol()));
}

/// `[0]` or `<"name">`
void read_bracketed(Lexer& in, const Clause& clause, NamedAttributes& out) {
  const bool is_angled = in.accept("<");
  if (!is_angled) in.expect("[");
  read_plain(in, clause, out);
  in.expect(is_angled ? ">" : "]");
}

/// `[0, 1] x [1, 2]`
void read_axis_pairs(Lexer& in, const Clause& clause, NamedAttributes& out) {
  add(out, text("lhs_{}", clause.attribute), Attribute::of_integers(in.integers("[", "]")));
  in.expect("x");
  add(out, text("rhs_{}", clause.attribute), Attribute::of_integers(in.integers("[", "]")));
}

/// `[0:4, 1:9:2]`
void read_ranges(Lexer& in, const Clause& /*clause*/, NamedAttributes& out) {
  Dims starts;
  Dims limits;
  Dims strides;
  in.expect("[");
  in.list("]", [&] {
    starts.push_back(in.integer());
    in.expect(":");
    limits.push_back(in.integer());
    strides.push_back(in.accept(":") ? in.integer() : 1);
  });
  add(out, "start_indices", Attribute::of_integers(starts));
  add(out, "limit_indices", Attribute::of_integers(limits));
  add(out, "strides", Attribute::of_integers(strides));
}

/// `e5m10`
void read_float_format(Lexer& in, const Clause& /*clause*/, NamedAttributes& out) {
  in.expect("e");
  add(out, "exponent_bits", Attribute::of_integer(in.integer(), ElementType::S32));
  in.expect("m");
  add(out, "mantissa_bits", Attribute::of_integer(in.integer(), ElementType::S32));
}

void read_axes(Lexer& in, const Clause& clause, NamedAttributes& out) {
  NamedAttributes fields;
  read_convolution_axes(in, fields);
  add(out, clause.attribute, Attribute::of_struct(std::string(clause.kind), std::move(fields)));
}

/// `[[1, 1], [0, 2]]`
void read_padding(Lexer& in, const Clause& clause, NamedAttributes& out) {
  Dims amounts;
  in.expect("[");
  in.list("]", [&] {
    in.expect("[");
    amounts.push_back(in.integer());
    in.expect(",");
    amounts.push_back(in.integer());
    in.expect("]");
  });
  const Dims dims = {std::ssize(amounts) / 2, 2};
  add(out, clause.attribute,
      Attribute::of_dense(Type::tensor(ElementType::S64, dims), Literal::of(dims, amounts)));
}

void read_keywords(Lexer& in, std::string_view op, NamedAttributes& out);

/// `{stride = [2], pad = [[1, 1]]}`
void read_window(Lexer& in, const Clause& /*clause*/, NamedAttributes& out) {
  in.expect("{");
  read_keywords(in, "window", out);
  in.expect("}");
}

// A keyword that is not listed here is the name of its attribute.
// clang-format off
constexpr Clause kClauses[] = {
  {"check.expect_almost_eq_const",       kTrailing,          "value"},
  {"check.expect_eq_const",              kTrailing,          "value"},
  {"func.call",                          kLeading,           "callee"},
  {"sdy.manual_computation",             "in_shardings",     "in_shardings",           read_opaque, "sdy.sharding_per_value"},
  {"sdy.manual_computation",             "out_shardings",    "out_shardings",          read_opaque, "sdy.sharding_per_value"},
  {"sdy.manual_computation",             "manual_axes",      "manual_axes",            read_opaque, "sdy.manual_axes"},
  {"sdy.mesh",                           kLeading,           "mesh",                   read_mesh,   "sdy.mesh"},
  {"sdy.named_computation",              kLeading,           "name",                   read_bracketed},
  {"sdy.named_computation",              "in_shardings",     "in_shardings",           read_opaque, "sdy.sharding_per_value"},
  {"sdy.named_computation",              "out_shardings",    "out_shardings",          read_opaque, "sdy.sharding_per_value"},
  {"sdy.propagation_barrier",            "allowed_direction", "allowed_direction",     read_enum,   "sdy.propagation_direction"},
  {"sdy.reshard",                        kTrailing,          "sharding",               read_opaque, "sdy.sharding"},
  {"sdy.sharding_constraint",            kTrailing,          "sharding",               read_opaque, "sdy.sharding"},
  {"stablehlo.broadcast",                "sizes",            "broadcast_sizes"},
  {"stablehlo.broadcast_in_dim",         "dims",             "broadcast_dimensions"},
  {"stablehlo.compare",                  kLeading,           "comparison_direction",   read_enum,   "stablehlo.comparison_direction"},
  {"stablehlo.compare",                  kTrailing,          "compare_type",           accept_enum_clause, "stablehlo.comparison_type"},
  {"stablehlo.composite",                kLeading,           "name"},
  {"stablehlo.concatenate",              "dim",              "dimension"},
  {"stablehlo.convolution",              "dim_numbers",      "dimension_numbers",      read_axes,   "stablehlo.conv"},
  {"stablehlo.convolution",              "window",           "",                       read_window},
  {"stablehlo.custom_call",              kLeading,           "call_target_name",       read_target},
  {"stablehlo.dot",                      "precision",        "precision_config",       read_enums,  "stablehlo.precision"},
  {"stablehlo.dot_general",              "algorithm",        "algorithm",              read_struct, "stablehlo.dot_algorithm"},
  {"stablehlo.dot_general",              "batching_dims",    "batching_dimensions",    read_axis_pairs},
  {"stablehlo.dot_general",              "contracting_dims", "contracting_dimensions", read_axis_pairs},
  {"stablehlo.dot_general",              "precision",        "precision_config",       read_enums,  "stablehlo.precision"},
  {"stablehlo.dynamic_broadcast_in_dim", "dims",             "broadcast_dimensions"},
  {"stablehlo.dynamic_iota",             "dim",              "iota_dimension"},
  {"stablehlo.dynamic_slice",            "sizes",            "slice_sizes"},
  {"stablehlo.fft",                      "length",           "fft_length"},
  {"stablehlo.fft",                      "type",             "fft_type",               read_enum,   "stablehlo.fft_type"},
  {"stablehlo.get_dimension_size",       "dim",              "dimension"},
  {"stablehlo.get_tuple_element",        kTrailing,          "index",                  read_bracketed},
  {"stablehlo.iota",                     "dim",              "iota_dimension"},
  {"stablehlo.pad",                      "high",             "edge_padding_high"},
  {"stablehlo.pad",                      "interior",         "interior_padding"},
  {"stablehlo.pad",                      "low",              "edge_padding_low"},
  {"stablehlo.reduce_precision",         "format",           "",                       read_float_format},
  {"stablehlo.reverse",                  "dims",             "dimensions"},
  {"stablehlo.rng",                      "distribution",     "rng_distribution",       read_enum,   "stablehlo.rng_distribution"},
  {"stablehlo.rng_bit_generator",        "algorithm",        "rng_algorithm",          read_enum,   "stablehlo.rng_algorithm"},
  {"stablehlo.set_dimension_size",       "dim",              "dimension"},
  {"stablehlo.slice",                    kTrailing,          "",                       read_ranges},
  {"stablehlo.transpose",                "dims",             "permutation"},
  {"window",                             "lhs_dilate",       "lhs_dilation"},
  {"window",                             "pad",              "padding",                read_padding},
  {"window",                             "reverse",          "window_reversal"},
  {"window",                             "rhs_dilate",       "rhs_dilation"},
  {"window",                             "stride",           "window_strides"},
};
// clang-format on

const Clause* find_clause(std::string_view op, std::string_view keyword) {
  for (const Clause& clause : kClauses) {
    if (clause.op == op && clause.keyword == keyword) return &clause;
  }
  return nullptr;
}

void read_keywords(Lexer& in, std::string_view op, NamedAttributes& out) {
  while (in.at_assignment()) {
    const std::string_view keyword = in.identifier("a keyword");
    in.expect("=");
    const Clause* listed = find_clause(op, keyword);
    const Clause clause = listed ? *listed : Clause{op, keyword, keyword};
    clause.read(in, clause, out);
    in.accept(",");
  }
}

void read_unnamed_clause(Lexer& in, Operation& op, std::string_view place) {
  const Clause* clause = find_clause(op.name, place);
  if (!clause) return;
  clause->read(in, *clause, op.attributes);
  in.accept(",");
}

}  // namespace

void read_leading_clause(Lexer& in, Operation& op) {
  read_unnamed_clause(in, op, kLeading);
}

void read_trailing_clause(Lexer& in, Operation& op) {
  read_unnamed_clause(in, op, kTrailing);
}

void read_keyword_clauses(Lexer& in, Operation& op) {
  read_keywords(in, op.name, op.attributes);
}

}  // namespace tenfold::mlir
