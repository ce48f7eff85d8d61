// Calls, branches and loops.

#include "formats/tensorflow/import/branches.h"
#include "formats/tensorflow/import/importer.h"
#include "formats/tensorflow/import/loop.h"
#include "formats/tensorflow/ops/arrays.h"
#include "ir/element_type.h"

namespace tenfold::tensorflow {
namespace {

const FunctionDef& function_of(const Operation& op, std::string_view attribute) {
  return op.importer().function(op.attr.text(attribute));
}

Tensors branch_arguments(const Operation& op) {
  return op.importer().snapshots({op.tensors().begin() + 1, op.tensors().end()});
}

Results call_function(const Operation& op) {
  return op.importer().call(function_of(op, "f"), op.importer().snapshots(op.tensors()));
}

Results if_else(const Operation& op) {
  const Expr condition = truth_of(op.importer(), op.tensor(0));
  return add_branches(op.importer(), condition,
                      {&function_of(op, "then_branch"), &function_of(op, "else_branch")},
                      branch_arguments(op));
}

Results switch_case(const Operation& op) {
  const Expr index = op.importer().array(op.tensor(0), Shape::scalar(ElementType::S32));
  require(index.shape() == Shape::scalar(ElementType::S32), "the index is {}, but must be s32[]",
          index.shape().to_string());
  std::vector<const FunctionDef*> branches;
  for (const std::string& name : op.attr["branches"].strings)
    branches.push_back(&op.importer().function(name));
  require(!branches.empty(), "needs at least one branch");
  return add_branches(op.importer(), index, branches, branch_arguments(op));
}

Results loop(const Operation& op) {
  return add_loop(op.importer(), function_of(op, "cond"), function_of(op, "body"), op.tensors());
}

// Which outputs of a Switch are live, and so what a Merge gives, is up to the run of their
// function.
Results both_sides(const Operation& op) {
  const bool keeps_reference = op.node().op == "RefSwitch";
  return Tensors(2, keeps_reference ? op.tensor(0) : op.importer().snapshot(op.tensor(0)));
}

constexpr OpRow kControlOps[] = {
    {"Case StatelessCase", switch_case},
    {"Enter Exit LoopCond NextIteration RefEnter", nullptr},  // See import/frames.h.
    {"If StatelessIf", if_else},
    {"Merge RefMerge", nullptr, "output value_index"},
    {"PartitionedCall StatefulPartitionedCall", call_function},
    {"Switch RefSwitch", both_sides, "output_false output_true"},
    {"While StatelessWhile", loop},
};

}  // namespace

OpRows control_ops() {
  return kControlOps;
}

}  // namespace tenfold::tensorflow
