// Asks an x86 CPU for the features that the code may use.

#include <llvm/IR/InlineAsm.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

#include <array>
#include <map>

#include "llvm/standalone/parts.h"

namespace tenfold::backend {
namespace {

enum Register : uint8_t { Eax, Ebx, Ecx, Edx };
/// What cpuid is asked: a leaf and a subleaf.
using Question = std::pair<uint32_t, uint32_t>;

constexpr uint32_t kExtendedLeaves = 0x8000'0000;
constexpr Question kBasic = {1, 0};
constexpr Question kStructured = {7, 0};
constexpr Question kMoreStructured = {7, 1};
constexpr Question kExtended = {kExtendedLeaves + 1, 0};

struct Feature {
  const char* name;
  Question question;
  Register answer;
  int bit;
};

// The features from which LLVM picks instructions unasked. The others, such as those for random
// numbers and encryption, are never used, and virtual machines often hide them.
// clang-format off
constexpr Feature kFeatures[] = {
    {"+sse3",            kBasic,          Ecx, 0},
    {"+ssse3",           kBasic,          Ecx, 9},
    {"+fma",             kBasic,          Ecx, 12},
    {"+sse4.1",          kBasic,          Ecx, 19},
    {"+sse4.2",          kBasic,          Ecx, 20},
    {"+movbe",           kBasic,          Ecx, 22},
    {"+popcnt",          kBasic,          Ecx, 23},
    {"+avx",             kBasic,          Ecx, 27},  // OSXSAVE, without which xgetbv traps
    {"+avx",             kBasic,          Ecx, 28},
    {"+f16c",            kBasic,          Ecx, 29},
    {"+bmi",             kStructured,     Ebx, 3},
    {"+avx2",            kStructured,     Ebx, 5},
    {"+bmi2",            kStructured,     Ebx, 8},
    {"+avx512f",         kStructured,     Ebx, 16},
    {"+avx512dq",        kStructured,     Ebx, 17},
    {"+avx512ifma",      kStructured,     Ebx, 21},
    {"+avx512cd",        kStructured,     Ebx, 28},
    {"+avx512bw",        kStructured,     Ebx, 30},
    {"+avx512vl",        kStructured,     Ebx, 31},
    {"+avx512vbmi",      kStructured,     Ecx, 1},
    {"+avx512vbmi2",     kStructured,     Ecx, 6},
    {"+gfni",            kStructured,     Ecx, 8},
    {"+avx512vnni",      kStructured,     Ecx, 11},
    {"+avx512bitalg",    kStructured,     Ecx, 12},
    {"+avx512vpopcntdq", kStructured,     Ecx, 14},
    {"+avx512fp16",      kStructured,     Edx, 23},
    {"+avxvnni",         kMoreStructured, Eax, 4},
    {"+avx512bf16",      kMoreStructured, Eax, 5},
    {"+avxifma",         kMoreStructured, Eax, 23},
    {"+avxvnniint8",     kMoreStructured, Edx, 4},
    {"+avxneconvert",    kMoreStructured, Edx, 5},
    {"+egpr",            kMoreStructured, Edx, 21},
    {"+sahf",            kExtended,       Ecx, 0},
    {"+lzcnt",           kExtended,       Ecx, 5},
    {"+sse4a",           kExtended,       Ecx, 6},
    {"+xop",             kExtended,       Ecx, 11},
    {"+fma4",            kExtended,       Ecx, 16},
    {"+tbm",             kExtended,       Ecx, 21},
};
// clang-format on

// The registers that the operating system must save, as bits of XCR0.
constexpr uint32_t kAvxState = 0x06;
constexpr uint32_t kAvx512State = 0xE6;

class Questioner {
 public:
  explicit Questioner(llvm::IRBuilder<>& b) : b_(b) {}

  void require_features(const llvm::MCSubtargetInfo& wanted) {
    std::map<Question, std::array<uint32_t, 4>> masks;
    for (const Feature& feature : kFeatures) {
      if (wanted.checkFeatures(feature.name))
        masks[feature.question][feature.answer] |= uint32_t{1} << feature.bit;
    }
    for (const auto& [question, mask] : masks) {
      llvm::Value* last_leaf = ask({question.first & kExtendedLeaves, 0}, Eax);
      require(b_.CreateICmpUGE(last_leaf, b_.getInt32(question.first)));
      for (const Register answer : {Eax, Ebx, Ecx, Edx}) {
        if (mask[answer] != 0) require_bits(ask(question, answer), mask[answer]);
      }
    }
    if (!wanted.checkFeatures("+avx")) return;
    llvm::Value* saved = assembly("xgetbv", "={ax},{cx},~{dx}", b_.getInt32Ty(), {b_.getInt32(0)});
    require_bits(saved, wanted.checkFeatures("+avx512f") ? kAvx512State : kAvxState);
  }

 private:
  llvm::Value* assembly(const char* text, const char* registers, llvm::Type* result,
                        llvm::ArrayRef<llvm::Value*> inputs) {
    const llvm::SmallVector<llvm::Type*> types(inputs.size(), b_.getInt32Ty());
    auto* type = llvm::FunctionType::get(result, types, false);
    return b_.CreateCall(llvm::InlineAsm::get(type, text, registers, true), inputs);
  }

  llvm::Value* ask(Question question, Register answer) {
    llvm::Type* word = b_.getInt32Ty();
    llvm::Value* all = assembly("cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}",
                                llvm::StructType::get(word, word, word, word),
                                {b_.getInt32(question.first), b_.getInt32(question.second)});
    return b_.CreateExtractValue(all, answer);
  }

  void require_bits(llvm::Value* word, uint32_t mask) {
    require(b_.CreateICmpEQ(b_.CreateAnd(word, mask), b_.getInt32(mask)));
  }

  void require(llvm::Value* condition) {
    llvm::Function* function = b_.GetInsertBlock()->getParent();
    auto* next = llvm::BasicBlock::Create(b_.getContext(), "", function);
    auto* lacking = llvm::BasicBlock::Create(b_.getContext(), "", function);
    b_.CreateCondBr(condition, next, lacking);
    llvm::IRBuilder<>(lacking).CreateRet(b_.getInt32(0));
    b_.SetInsertPoint(next);
  }

  llvm::IRBuilder<>& b_;
};

}  // namespace

void add_cpu_check(llvm::Module& module, const std::string& name,
                   const llvm::TargetMachine& machine) {
  llvm::IRBuilder<> b(module.getContext());
  llvm::Function* function =
      define_function(b, module, name, b.getInt32Ty(), {}, llvm::Function::ExternalLinkage);
  if (machine.getTargetTriple().isX86()) {
    function->addFnAttr("target-cpu", "x86-64");
    function->addFnAttr("target-features", "");
    Questioner(b).require_features(*machine.getMCSubtargetInfo());
  }
  b.CreateRet(b.getInt32(1));
}

}  // namespace tenfold::backend
