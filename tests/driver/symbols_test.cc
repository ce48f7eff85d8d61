// Generated code calls no library, whatever instructions its target lacks.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "cpu/lower.h"
#include "ir/element_type.h"
#include "ir/graph_builder.h"
#include "ir/op_info.h"
#include "llvm/backend.h"
#include "passes/pipeline.h"

namespace tenfold {
namespace {

using enum ElementType;

/// Every unary and binary elementwise op that the type has, and its conversions.
FunctionPtr all_ops_on(ElementType type, const Dims& dims) {
  GraphBuilder b("all");
  const Value x = b.parameter({type, dims});
  const Value y = b.parameter({type, dims});
  Values results;
  for (const OpInfo& row : all_ops()) {
    if (!has_trait(row.op, kElementwise) || !accepts(row.op, type) || row.arity > 2) continue;
    const bool needs_attributes =
        row.op == Op::Compare || row.op == Op::Convert || row.op == Op::ReducePrecision;
    if (needs_attributes || (row.op == Op::Complex && is_narrow_float(type))) continue;
    results.push_back(row.arity == 1 ? b.op(row.op, {x}) : b.op(row.op, {x, y}));
  }
  for (ElementType to : {Pred, S8, U32, S64, U64, F16, BF16, F32, F64})
    results.push_back(b.convert(x, to));
  EXPECT_GT(results.size(), 20);
  return b.finish(results);
}

struct Target {
  std::string cpu;
  std::string triple;
};

class UndefinedSymbols : public testing::TestWithParam<Target> {
 protected:
  std::vector<std::string> symbols_of(const FunctionPtr& function) const {
    const FunctionPtr entry =
        passes::run_pipeline(function, {.fuse_multiply_add = machine.target.features.fma});
    return backend::undefined_symbols(
        backend::compile_objects(cpu::lower(*entry, machine.target, 1).module, machine));
  }

  const backend::Machine machine = backend::find_machine(GetParam().cpu, GetParam().triple);
};

TEST_P(UndefinedSymbols, AreOnlyThoseOfMemoryAndTheLinker) {
  const auto is_allowed = testing::AnyOf("memcpy", "memmove", "memset", "_GLOBAL_OFFSET_TABLE_",
                                         "__stack_pointer", "__indirect_function_table");
  for (ElementType type : {F16, BF16, F32, F64, C64, C128, S32, S64, U64}) {
    const int64_t lanes = machine.target.vector_bytes / 4;
    for (const Dims& dims : {Dims{}, Dims{lanes}}) {
      EXPECT_THAT(symbols_of(all_ops_on(type, dims)), testing::Each(is_allowed))
          << Shape(type, dims).to_string();
    }
  }
}

// Shows that the test above can fail.
TEST(UndefinedSymbol, IsFoundWhereATargetLacksAnInstructionThatTheCodeUses) {
  backend::Machine machine = backend::find_machine("x86-64", "x86_64-linux-gnu");
  machine.target.features.rounding = true;
  GraphBuilder b("floor");
  const FunctionPtr entry = b.finish({b.op(Op::Floor, {b.parameter(Shape::scalar(F32))})});
  const kernel::Module module = cpu::lower(*entry, machine.target, 1).module;
  EXPECT_THAT(backend::undefined_symbols(backend::compile_objects(module, machine)),
              testing::Contains("floorf"));
}

INSTANTIATE_TEST_SUITE_P(, UndefinedSymbols,
                         testing::Values(Target{"x86-64", "x86_64-linux-gnu"},
                                         Target{"x86-64-v2", "x86_64-linux-gnu"},
                                         Target{"x86-64-v3", "x86_64-linux-gnu"},
                                         Target{"x86-64-v4", "x86_64-linux-gnu"},
                                         Target{"", "aarch64-linux-gnu"},
                                         Target{"", "wasm32-unknown-unknown"}));

}  // namespace
}  // namespace tenfold
