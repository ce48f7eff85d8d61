#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "kernel/ir.h"

namespace tenfold::kernel {

/// Places instructions in the open blocks of one function. Builder keeps a stack of these.
class FunctionBuilder {
 public:
  /// `outer` is the function that was being built, whose values this one may capture.
  FunctionBuilder(std::string name, FunctionBuilder* outer);

  Function& function() { return *function_; }
  Instruction* add_parameter(Type type);

  /// `value` itself, or what stands for it here if it belongs to an outer function.
  Instruction* import(Instruction* value);

  /// CSE and LICM in one step: returns an equal instruction that is in scope, or else places this
  /// one in the outermost block where it is valid.
  Instruction* add_pure(Instruction instruction);
  /// Places the instruction at the end of the innermost block.
  Instruction* add_ordered(Instruction instruction);

  /// For instructions with blocks: create, open and close each block, then append.
  Instruction* create(Instruction instruction);
  void append(Instruction* instruction);
  /// Pure instructions are not hoisted out of a `fence`.
  void open_block(bool fence);
  Block close_block();
  int depth() const { return base_depth_ + static_cast<int>(blocks_.size()) - 1; }

  struct Finished {
    std::unique_ptr<Function> function;
    /// The outer values to pass for the parameters that follow the declared ones.
    std::vector<Instruction*> captures;
  };
  Finished finish(const std::vector<Instruction*>& results);

 private:
  struct Hash {
    size_t operator()(const Instruction* instruction) const;
  };
  struct Equal {
    bool operator()(const Instruction* a, const Instruction* b) const;
  };
  struct OpenBlock {
    Block instructions;
    /// The least depth that an instruction made in this block may be hoisted to.
    int floor;
  };
  struct Capture {
    Instruction* outer;
    Instruction* parameter;
  };

  std::unique_ptr<Function> function_;
  FunctionBuilder* outer_;
  int base_depth_;
  std::vector<OpenBlock> blocks_;
  std::unordered_set<Instruction*, Hash, Equal> available_;
  std::vector<Capture> captures_;
  std::unordered_map<const Instruction*, Instruction*> imported_;
};

}  // namespace tenfold::kernel
