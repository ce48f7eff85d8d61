#include "llvm/translate.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <ranges>

#include "llvm/arithmetic.h"
#include "support/fail.h"

namespace tenfold::backend {
namespace {

using kernel::Instruction;
using kernel::Opcode;
using kernel::Scalar;
using Operands = llvm::ArrayRef<llvm::Value*>;

/// The positions of the pointers in the runtime's interface.
enum class RuntimeSlot : uint8_t { ParallelFor, HostCall, Cancel };

/// A task's index and worker are passed as they are; its other parameters are captures.
constexpr int kTaskArguments = 2;

llvm::SmallVector<llvm::Type*> types_of(llvm::LLVMContext& context,
                                        llvm::ArrayRef<Instruction*> values) {
  llvm::SmallVector<llvm::Type*> types;
  for (const Instruction* value : values) types.push_back(to_llvm(context, value->type));
  return types;
}

llvm::Function* declare(const kernel::Function& function, const kernel::Target& target,
                        llvm::Module& module) {
  if (llvm::Function* existing = module.getFunction(function.name)) return existing;
  llvm::LLVMContext& context = module.getContext();
  llvm::SmallVector<llvm::Type*> parameters = types_of(context, function.parameters);
  if (function.is_task) {
    parameters = {llvm::PointerType::getUnqual(context), parameters[0], parameters[1]};
  }
  const llvm::SmallVector<llvm::Type*> results = types_of(context, function.results);
  llvm::Type* result = llvm::Type::getVoidTy(context);
  if (results.size() == 1) result = results[0];
  if (results.size() > 1) result = llvm::StructType::get(context, results);

  auto* declared = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::Function::ExternalLinkage, function.name, module);
  declared->addFnAttr(llvm::Attribute::NoUnwind);
  const std::string vector_bits = std::to_string(8 * target.vector_bytes);
  declared->addFnAttr("prefer-vector-width", vector_bits);
  declared->addFnAttr("min-legal-vector-width", vector_bits);
  declared->addFnAttr("probe-stack", "inline-asm");
  if (function.is_cold) declared->addFnAttr(llvm::Attribute::Cold);
  return declared;
}

class FunctionTranslator {
 public:
  FunctionTranslator(const kernel::Function& source, const kernel::Target& target,
                     llvm::Module& module)
      : source_(source),
        target_(target),
        module_(module),
        function_(declare(source, target, module)),
        b_(module.getContext()),
        values_(source.instructions.size()) {}

  void run() {
    llvm::BasicBlock* stack_block = new_block("stack");
    llvm::BasicBlock* start = new_block("start");
    b_.SetInsertPoint(stack_block);
    stack_end_ = b_.CreateBr(start);
    b_.SetInsertPoint(start);

    bind_parameters();
    translate(source_.body);
    const llvm::SmallVector<llvm::Value*> results = values_of(source_.results);
    if (results.empty()) {
      b_.CreateRetVoid();
    } else {
      b_.CreateRet(bundle(function_->getReturnType(), results));
    }
    if (!variables_.empty()) {
      llvm::DominatorTree dominators(*function_);
      llvm::PromoteMemToReg(variables_, dominators);
    }
  }

 private:
  llvm::Type* type_of(kernel::Type type) { return to_llvm(b_.getContext(), type); }

  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(b_.getContext(), name, function_);
  }

  /// Keeps the blocks in source order, which is the layout when LLVM does not optimise.
  void continue_in(llvm::BasicBlock* block) {
    block->moveAfter(b_.GetInsertBlock());
    b_.SetInsertPoint(block);
  }

  llvm::AllocaInst* allocate(llvm::Type* type) {
    return llvm::IRBuilder<>(stack_end_).CreateAlloca(type);
  }

  llvm::Value* allocate_bytes(int64_t bytes) {
    llvm::AllocaInst* memory = allocate(llvm::ArrayType::get(b_.getInt8Ty(), bytes));
    memory->setAlignment(llvm::Align(64));
    return memory;
  }

  llvm::SmallVector<llvm::Value*> values_of(llvm::ArrayRef<Instruction*> instructions) {
    llvm::SmallVector<llvm::Value*> values;
    for (const Instruction* instruction : instructions) values.push_back(values_[instruction->id]);
    return values;
  }

  /// Several results travel as a struct, and one as itself.
  llvm::Value* bundle(llvm::Type* type, Operands results) {
    if (results.size() == 1) return results[0];
    llvm::Value* all = llvm::PoisonValue::get(type);
    for (unsigned i = 0; i < results.size(); ++i) all = b_.CreateInsertValue(all, results[i], i);
    return all;
  }

  llvm::StructType* captures_type(const kernel::Function& task) {
    const auto captures = llvm::ArrayRef(task.parameters).drop_front(kTaskArguments);
    return llvm::StructType::get(b_.getContext(), types_of(b_.getContext(), captures));
  }

  void bind_parameters() {
    llvm::StructType* captures = source_.is_task ? captures_type(source_) : nullptr;
    for (const Instruction* parameter : source_.parameters) {
      const auto position = static_cast<unsigned>(parameter->immediate);
      llvm::Value*& value = values_[parameter->id];
      if (!source_.is_task) {
        value = function_->getArg(position);
      } else if (position < kTaskArguments) {
        value = function_->getArg(position + 1);
      } else {
        llvm::Value* field =
            b_.CreateStructGEP(captures, function_->getArg(0), position - kTaskArguments);
        value = b_.CreateLoad(type_of(parameter->type), field);
      }
    }
  }

  void translate(const kernel::Block& block) {
    for (const Instruction* instruction : block) {
      llvm::Value*& value = values_[instruction->id];
      if (value == nullptr) value = translate(*instruction, values_of(instruction->operands));
    }
  }

  llvm::Value* translate(const Instruction& instruction, Operands x) {
    switch (instruction.opcode) {
      case Opcode::Data: return data(instruction.immediate);
      case Opcode::Offset: return b_.CreatePtrAdd(x[0], x[1]);
      case Opcode::Table: return table(instruction, x);
      case Opcode::Seal: return x[0];
      case Opcode::Load: return load(instruction.type, x[0]);
      case Opcode::Store: return store(instruction.operands[1]->type, x[0], x[1]);
      case Opcode::CopyBytes: return b_.CreateMemCpy(x[0], {}, x[1], {}, x[2]);
      case Opcode::Prefetch: return prefetch(x[0]);
      case Opcode::Local: return allocate_bytes(instruction.immediate);
      case Opcode::Variable: return variables_.emplace_back(allocate(type_of(instruction.type)));
      case Opcode::Get: return b_.CreateLoad(type_of(instruction.type), x[0]);
      case Opcode::Set: return b_.CreateStore(x[1], x[0]);
      case Opcode::For: counted_loop(instruction, x[0], x[1]); return nullptr;
      case Opcode::Loop: endless_loop(instruction.blocks[0]); return nullptr;
      case Opcode::BreakIf: leave_if(x[0], loop_exits_.back()); return nullptr;
      case Opcode::If: branch(instruction, x[0]); return nullptr;
      case Opcode::ReturnIf: return_if(x[0], x[1]); return nullptr;
      case Opcode::Call:
      case Opcode::Run: return b_.CreateCall(declare(*instruction.callee, target_, module_), x);
      case Opcode::CallIf: return call_if(*instruction.callee, x);
      case Opcode::Result:
        if (!x[0]->getType()->isStructTy()) return x[0];
        return b_.CreateExtractValue(x[0], static_cast<unsigned>(instruction.immediate));
      case Opcode::Parallel: return parallel(*instruction.callee, x);
      case Opcode::IsCancelled: {
        llvm::Value* flag = runtime_member(x[0], RuntimeSlot::Cancel);
        return b_.CreateIsNotNull(b_.CreateLoad(b_.getInt8Ty(), flag, /*isVolatile=*/true));
      }
      case Opcode::HostCall:
        return call_runtime(RuntimeSlot::HostCall, b_.getInt32Ty(),
                            {x[0], b_.getInt64(instruction.immediate), x[1]});
      default: return translate_arithmetic(b_, instruction, x);
    }
  }

  llvm::Value* data(int64_t position) {
    return module_.getOrInsertGlobal(data_symbol(position), b_.getInt8Ty());
  }

  llvm::Value* load(kernel::Type type, llvm::Value* pointer) {
    if (type.scalar == Scalar::Bool) {
      return b_.CreateIsNotNull(load(type.with(Scalar::U8), pointer));
    }
    return b_.CreateAlignedLoad(type_of(type), pointer, llvm::Align(type.bytes()));
  }

  llvm::Value* store(kernel::Type type, llvm::Value* pointer, llvm::Value* value) {
    if (type.scalar == Scalar::Bool) value = b_.CreateZExt(value, type_of(type.with(Scalar::U8)));
    return b_.CreateAlignedStore(value, pointer, llvm::Align(type.bytes()));
  }

  llvm::Value* prefetch(llvm::Value* pointer) {
    llvm::Value* for_reading = b_.getInt32(0);
    llvm::Value* keep_in_all_caches = b_.getInt32(3);
    llvm::Value* as_data = b_.getInt32(1);
    return b_.CreateIntrinsic(llvm::Intrinsic::prefetch, pointer->getType(),
                              {pointer, for_reading, keep_in_all_caches, as_data});
  }

  llvm::Value* table(const Instruction& instruction, Operands x) {
    std::vector<int64_t> offsets = {0};
    for (const Instruction* entry : instruction.operands) {
      offsets.push_back(offsets.back() + int64_t{entry->type.bytes()} * entry->type.lanes);
    }
    llvm::Value* memory = allocate_bytes(offsets.back());
    for (size_t i = 0; i < x.size(); ++i) {
      store(instruction.operands[i]->type, b_.CreatePtrAdd(memory, b_.getInt64(offsets[i])), x[i]);
    }
    return memory;
  }

  void loop_body(const kernel::Block& body, llvm::BasicBlock* exit) {
    loop_exits_.push_back(exit);
    translate(body);
    loop_exits_.pop_back();
  }

  /// The products of an innermost loop's counter, which become counters themselves.
  static std::vector<const Instruction*> multiples_of_counter(const Instruction& loop) {
    std::vector<const Instruction*> multiples;
    for (const Instruction* instruction : loop.blocks[0]) {
      if (instruction->opcode == Opcode::For) return {};
      if (instruction->opcode == Opcode::Multiply && instruction->operands[0] == &loop &&
          instruction->operands[1]->opcode == Opcode::Constant) {
        multiples.push_back(instruction);
      }
    }
    return multiples;
  }

  void counted_loop(const Instruction& loop, llvm::Value* begin, llvm::Value* end) {
    llvm::BasicBlock* body = new_block("for");
    llvm::BasicBlock* exit = new_block("done");
    llvm::Value* is_empty = b_.CreateICmpSGE(begin, end);
    if (is_empty != b_.getFalse()) leave_if(is_empty, exit);

    struct Counter {
      int64_t scale;
      llvm::PHINode* value;
    };
    std::vector<Counter> counters;
    const auto add_counter = [&](const Instruction& stood_for, int64_t scale) {
      llvm::PHINode* value = llvm::PHINode::Create(b_.getInt64Ty(), 2, "", body);
      value->addIncoming(scaled(begin, scale), b_.GetInsertBlock());
      values_[stood_for.id] = value;
      counters.push_back({scale, value});
    };
    add_counter(loop, 1);
    for (const Instruction* multiple : multiples_of_counter(loop)) {
      add_counter(*multiple, multiple->operands[1]->immediate);
    }
    b_.CreateBr(body);

    continue_in(body);
    loop_body(loop.blocks[0], exit);
    // A multiple can end the loop as well, if the count has no other use.
    if (counters.size() > 1 && counters[0].value->use_empty() && is_small(counters[1].scale, end)) {
      counters[0].value->eraseFromParent();
      counters.erase(counters.begin());
    }
    llvm::Value* next = nullptr;
    for (const auto& [scale, value] : std::views::reverse(counters)) {
      next = b_.CreateAdd(value, b_.getInt64(static_cast<uint64_t>(loop.immediate) * scale));
      value->addIncoming(next, b_.GetInsertBlock());
    }
    b_.CreateCondBr(b_.CreateICmpSLT(next, scaled(end, counters[0].scale)), body, exit);
    continue_in(exit);
  }

  /// Whether counting by `scale` reaches the end without overflow.
  static bool is_small(int64_t scale, llvm::Value* end) {
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(end);
    return known != nullptr && scale > 0 && llvm::isInt<32>(scale) && known->getValue().isIntN(31);
  }

  llvm::Value* scaled(llvm::Value* count, int64_t scale) {
    return scale == 1 ? count : b_.CreateMul(count, b_.getInt64(scale));
  }

  void endless_loop(const kernel::Block& block) {
    llvm::BasicBlock* body = new_block("loop");
    llvm::BasicBlock* exit = new_block("done");
    b_.CreateBr(body);
    continue_in(body);
    loop_body(block, exit);
    b_.CreateBr(body);
    continue_in(exit);
  }

  void leave_if(llvm::Value* condition, llvm::BasicBlock* destination,
                llvm::MDNode* odds = nullptr) {
    llvm::BasicBlock* otherwise = new_block("next");
    b_.CreateCondBr(condition, destination, otherwise, odds);
    continue_in(otherwise);
  }

  llvm::MDNode* unlikely() {
    return llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights();
  }

  void branch(const Instruction& instruction, llvm::Value* condition) {
    llvm::BasicBlock* arms[] = {new_block("then"), new_block("else")};
    llvm::BasicBlock* join = new_block("join");
    b_.CreateCondBr(condition, arms[0], arms[1]);
    for (int arm = 0; arm < 2; ++arm) {
      continue_in(arms[arm]);
      translate(instruction.blocks[arm]);
      b_.CreateBr(join);
    }
    continue_in(join);
  }

  void return_if(llvm::Value* condition, llvm::Value* status) {
    llvm::BasicBlock* failed = new_block("failed");
    llvm::IRBuilder<>(failed).CreateRet(status);
    leave_if(condition, failed, unlikely());
  }

  llvm::Value* call_if(const kernel::Function& callee, Operands x) {
    llvm::Function* function = declare(callee, target_, module_);
    const size_t count = callee.results.size();
    llvm::Value* usual = bundle(function->getReturnType(), x.slice(1, count));
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* rare = new_block("rare");
    leave_if(x[0], rare, unlikely());

    llvm::IRBuilder<> aside(rare);
    llvm::Value* called = aside.CreateCall(function, x.drop_front(1 + count));
    aside.CreateBr(b_.GetInsertBlock());

    llvm::PHINode* result = b_.CreatePHI(function->getReturnType(), 2);
    result->addIncoming(usual, before);
    result->addIncoming(called, rare);
    return result;
  }

  /// One loop ends before the next starts, so all share this memory. Otherwise the stack would grow
  /// with the program, and WebAssembly's overflows without a trap.
  llvm::Value* memory_for_captures(llvm::Type* type) {
    if (captures_ == nullptr) captures_ = allocate(type);
    const llvm::DataLayout& layout = module_.getDataLayout();
    if (layout.getTypeAllocSize(type) > layout.getTypeAllocSize(captures_->getAllocatedType()))
      captures_->setAllocatedType(type);
    captures_->setAlignment(std::max(captures_->getAlign(), layout.getPrefTypeAlign(type)));
    return captures_;
  }

  llvm::Value* parallel(const kernel::Function& task, Operands x) {
    llvm::StructType* type = captures_type(task);
    llvm::Value* captures = memory_for_captures(type);
    for (unsigned i = 0; i < type->getNumElements(); ++i) {
      b_.CreateStore(x[2 + i], b_.CreateStructGEP(type, captures, i));
    }
    return call_runtime(RuntimeSlot::ParallelFor, b_.getVoidTy(),
                        {x[0], declare(task, target_, module_), captures, x[1]});
  }

  /// The first argument is the runtime's interface.
  llvm::Value* call_runtime(RuntimeSlot slot, llvm::Type* result, Operands arguments) {
    llvm::SmallVector<llvm::Type*> parameters;
    for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
    return b_.CreateCall(llvm::FunctionType::get(result, parameters, false),
                         runtime_member(arguments[0], slot), arguments);
  }

  llvm::Value* runtime_member(llvm::Value* runtime, RuntimeSlot slot) {
    llvm::Value* field = b_.CreateConstGEP1_32(b_.getPtrTy(), runtime, static_cast<unsigned>(slot));
    return b_.CreateLoad(b_.getPtrTy(), field);
  }

  const kernel::Function& source_;
  const kernel::Target& target_;
  llvm::Module& module_;
  llvm::Function* function_;
  llvm::IRBuilder<> b_;
  std::vector<llvm::Value*> values_;
  std::vector<llvm::AllocaInst*> variables_;
  std::vector<llvm::BasicBlock*> loop_exits_;
  llvm::Instruction* stack_end_ = nullptr;
  llvm::AllocaInst* captures_ = nullptr;
};

}  // namespace

std::string data_symbol(int64_t position) {
  return text("data.{}", position);
}

void translate(std::span<const kernel::Function* const> functions, const kernel::Target& target,
               llvm::Module& module) {
  for (const kernel::Function* function : functions) {
    FunctionTranslator(*function, target, module).run();
  }
}

}  // namespace tenfold::backend
