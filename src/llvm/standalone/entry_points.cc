// The C entry points, and the little that they need of a runtime: the floating-point mode and the
// sharing of tasks. All its state is on the caller's stack.

#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include "llvm/standalone/parts.h"

namespace tenfold::backend {
namespace {

using llvm::Function;
using llvm::Value;

/// The pointers of runtime::Interface, then the caller's parallel-for and its context.
enum RuntimeField : uint8_t { ShareWork, HostCall, Cancel, CallersLoop, CallersContext, kFields };

/// What the workers of one parallel loop have in common. Each has a share of the tasks, and a
/// counter for the next one in it.
enum JobField : uint8_t { Task, Captures, TaskCount, WorkerCount, Counters };
constexpr int kCounterBytes = 128;  // Prefetchers fetch cache lines in pairs.

// As in runtime/float_mode.cc.
constexpr uint32_t kMxcsrDefault = 0x1F80;
constexpr uint32_t kMxcsrFlush = 0x8040;
constexpr uint32_t kMxcsrStatus = 0x3F;
constexpr uint64_t kFpcrFlush = uint64_t{1} << 24;

class EntryWriter {
 public:
  EntryWriter(Function& program, const EntryPoints& entry_points)
      : program_(program),
        spec_(entry_points),
        module_(*program.getParent()),
        triple_(module_.getTargetTriple()),
        b_(module_.getContext()),
        pointer_(b_.getPtrTy()),
        index_(b_.getInt64Ty()) {}

  void write() {
    add_entry(spec_.name, add_serial_loop(), 0);
    if (spec_.threads > 1) add_entry(spec_.name + "_parallel", add_shared_loop(add_worker()), 2);
  }

 private:
  /// `NAME(arrays..., workspace)`, then `extras` more pointers, which go into the runtime.
  void add_entry(const std::string& name, Function* share_work, int extras) {
    const llvm::SmallVector<llvm::Type*> parameters(spec_.array_count + 1 + extras, pointer_);
    Function* entry =
        define_function(b_, module_, name, b_.getInt32Ty(), parameters, Function::ExternalLinkage);
    Value* never_cancelled = b_.CreateAlloca(b_.getInt8Ty());
    b_.CreateStore(b_.getInt8(0), never_cancelled);
    Value* runtime = b_.CreateAlloca(pointer_, b_.getInt32(kFields));
    b_.CreateStore(share_work, field_of(runtime, ShareWork));
    b_.CreateStore(never_cancelled, field_of(runtime, Cancel));
    for (int i = 0; i < extras; ++i) {
      b_.CreateStore(entry->getArg(spec_.array_count + 1 + i), field_of(runtime, CallersLoop + i));
    }
    Value* arguments = table_of(*entry, spec_.arguments);
    Value* results = table_of(*entry, spec_.results);

    Value* status = nullptr;
    in_float_mode([&] {
      for (const EntryPoints::Update& update : spec_.updates) {
        Value* from = entry->getArg(update.from);
        Value* to = entry->getArg(update.to);
        only_if(b_.CreateICmpNE(from, to),
                [&] { b_.CreateMemCpy(to, {}, from, {}, update.bytes); });
      }
      Value* workspace = entry->getArg(spec_.array_count);
      status = b_.CreateCall(&program_, {arguments, results, workspace, runtime});
    });
    b_.CreateRet(status);
  }

  /// A slot has 8 bytes, whatever the size of a pointer.
  Value* table_of(Function& entry, const std::vector<std::optional<int>>& positions) {
    Value* table = b_.CreateAlloca(llvm::ArrayType::get(index_, positions.size() + 1));
    for (unsigned i = 0; i < positions.size(); ++i) {
      if (const std::optional<int>& position = positions[i])
        b_.CreateStore(entry.getArg(*position), b_.CreateConstGEP1_32(index_, table, i));
    }
    return table;
  }

  /// As runtime::Interface::parallel_for: `(runtime, task, captures, count)`.
  Function* start_loop_function(const std::string& role) {
    return define_function(b_, module_, spec_.name + "." + role, b_.getVoidTy(),
                           {pointer_, pointer_, pointer_, index_}, Function::InternalLinkage);
  }

  Function* add_serial_loop() {
    Function* loop = start_loop_function("in_turn");
    for_each_below(loop->getArg(3), [&](Value* index) {
      run_task(loop->getArg(1), loop->getArg(2), index, b_.getInt64(0));
    });
    b_.CreateRetVoid();
    return loop;
  }

  /// The caller's loop runs once for each worker, not for each task. So it need not know which of
  /// its threads is which, and no more scratch memory is in use than was set aside.
  Function* add_shared_loop(Function* worker) {
    Function* loop = start_loop_function("in_parallel");
    llvm::AllocaInst* job = b_.CreateAlloca(job_type());
    job->setAlignment(llvm::Align(kCounterBytes));
    Value* tasks = loop->getArg(3);
    Value* workers =
        b_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, tasks, b_.getInt64(spec_.threads));
    b_.CreateStore(loop->getArg(1), member(job, Task));
    b_.CreateStore(loop->getArg(2), member(job, Captures));
    b_.CreateStore(tasks, member(job, TaskCount));
    b_.CreateStore(workers, member(job, WorkerCount));
    for_each_below(workers, [&](Value* share) {
      b_.CreateStore(start_of(share, tasks, workers), counter_of(job, share));
    });
    Value* runtime = loop->getArg(0);
    call(b_.CreateLoad(pointer_, field_of(runtime, CallersLoop)),
         {b_.CreateLoad(pointer_, field_of(runtime, CallersContext)),
          b_.CreateTrunc(workers, b_.getInt32Ty()), worker, job});
    b_.CreateRetVoid();
    return loop;
  }

  /// `(job, worker)`: runs what is left of its own share, and then of the others.
  Function* add_worker() {
    Function* function = define_function(b_, module_, spec_.name + ".worker", b_.getVoidTy(),
                                         {pointer_, b_.getInt32Ty()}, Function::InternalLinkage);
    Value* job = function->getArg(0);
    Value* worker = b_.CreateZExt(function->getArg(1), index_);
    Value* task = b_.CreateLoad(pointer_, member(job, Task));
    Value* captures = b_.CreateLoad(pointer_, member(job, Captures));
    Value* tasks = b_.CreateLoad(index_, member(job, TaskCount));
    Value* workers = b_.CreateLoad(index_, member(job, WorkerCount));
    const auto drain = [&](Value* step) {
      Value* share = b_.CreateURem(b_.CreateAdd(worker, step), workers);
      Value* end = start_of(b_.CreateAdd(share, b_.getInt64(1)), tasks, workers);
      llvm::BasicBlock* claim = continue_in_new_block();
      Value* index = b_.CreateAtomicRMW(llvm::AtomicRMWInst::Add, counter_of(job, share),
                                        b_.getInt64(1), {}, llvm::AtomicOrdering::Monotonic);
      repeat_if(b_.CreateICmpSLT(index, end), claim,
                [&] { run_task(task, captures, index, worker); });
    };
    in_float_mode([&] { for_each_below(workers, drain); });
    b_.CreateRetVoid();
    return function;
  }

  /// The caller's thread may round another way, trap or flush. WebAssembly has no such modes.
  void in_float_mode(llvm::function_ref<void()> body) {
    if (triple_.isWasm()) return body();
    Value* slot = b_.CreateAlloca(b_.getInt32Ty());
    Value* saved = nullptr;
    Value* wanted = nullptr;
    if (triple_.isX86()) {
      b_.CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {}, {slot});
      saved = b_.CreateLoad(b_.getInt32Ty(), slot);
      wanted = b_.CreateOr(b_.CreateAnd(saved, kMxcsrStatus),
                           kMxcsrDefault | (spec_.flush_subnormals ? kMxcsrFlush : 0));
    } else {
      saved = b_.CreateIntrinsic(llvm::Intrinsic::aarch64_get_fpcr, {}, {});
      wanted = b_.getInt64(spec_.flush_subnormals ? kFpcrFlush : 0);
    }
    Value* differs = b_.CreateICmpNE(saved, wanted);
    only_if(differs, [&] { write_float_mode(wanted, slot); });
    body();
    only_if(differs, [&] { write_float_mode(saved, slot); });
  }

  void write_float_mode(Value* mode, Value* slot) {
    if (triple_.isX86()) {
      b_.CreateStore(mode, slot);
      b_.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {}, {slot});
    } else {
      b_.CreateIntrinsic(llvm::Intrinsic::aarch64_set_fpcr, {}, {mode});
    }
  }

  Value* field_of(Value* runtime, int field) {
    return b_.CreateConstGEP1_32(pointer_, runtime, field);
  }

  llvm::Type* counter_type() { return llvm::ArrayType::get(index_, kCounterBytes / 8); }

  /// The first counter is not used, which keeps the others apart from the fields before them.
  llvm::StructType* job_type() {
    return llvm::StructType::get(pointer_, pointer_, index_, index_,
                                 llvm::ArrayType::get(counter_type(), spec_.threads + 1));
  }

  Value* member(Value* job, JobField field) { return b_.CreateStructGEP(job_type(), job, field); }

  Value* counter_of(Value* job, Value* share) {
    return b_.CreateGEP(counter_type(), member(job, Counters), b_.CreateAdd(share, b_.getInt64(1)));
  }

  Value* start_of(Value* share, Value* tasks, Value* workers) {
    return b_.CreateUDiv(b_.CreateMul(share, tasks), workers);
  }

  void run_task(Value* task, Value* captures, Value* index, Value* worker) {
    call(task, {captures, index, worker});
  }

  void call(Value* callee, llvm::ArrayRef<Value*> arguments) {
    llvm::SmallVector<llvm::Type*> types;
    for (const Value* argument : arguments) types.push_back(argument->getType());
    b_.CreateCall(llvm::FunctionType::get(b_.getVoidTy(), types, false), callee, arguments);
  }

  llvm::BasicBlock* new_block() {
    return llvm::BasicBlock::Create(b_.getContext(), "", b_.GetInsertBlock()->getParent());
  }

  llvm::BasicBlock* continue_in_new_block() {
    llvm::BasicBlock* block = new_block();
    b_.CreateBr(block);
    b_.SetInsertPoint(block);
    return block;
  }

  /// If `condition` holds, runs `body` and goes back to `start`, or on if that is null.
  void repeat_if(Value* condition, llvm::BasicBlock* start, llvm::function_ref<void()> body) {
    llvm::BasicBlock* inside = new_block();
    llvm::BasicBlock* after = new_block();
    b_.CreateCondBr(condition, inside, after);
    b_.SetInsertPoint(inside);
    body();
    b_.CreateBr(start != nullptr ? start : after);
    b_.SetInsertPoint(after);
  }

  void only_if(Value* condition, llvm::function_ref<void()> body) {
    repeat_if(condition, nullptr, body);
  }

  void for_each_below(Value* count, llvm::function_ref<void(Value*)> body) {
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* start = continue_in_new_block();
    llvm::PHINode* index = b_.CreatePHI(index_, 2);
    index->addIncoming(b_.getInt64(0), before);
    repeat_if(b_.CreateICmpSLT(index, count), start, [&] {
      body(index);
      index->addIncoming(b_.CreateAdd(index, b_.getInt64(1)), b_.GetInsertBlock());
    });
  }

  Function& program_;
  const EntryPoints& spec_;
  llvm::Module& module_;
  llvm::Triple triple_;
  llvm::IRBuilder<> b_;
  llvm::Type* pointer_;
  llvm::Type* index_;
};

}  // namespace

void add_entry_points(llvm::Function& program, const EntryPoints& entry_points) {
  EntryWriter(program, entry_points).write();
}

}  // namespace tenfold::backend
