#include "llvm/arithmetic.h"

#include <llvm/IR/DataLayout.h>

#include <algorithm>
#include <numeric>

#include "support/fail.h"

namespace tenfold::backend {
namespace {

using kernel::Opcode;
using kernel::Scalar;
using kernel::Type;
using Builder = llvm::IRBuilder<>;
using Arguments = llvm::ArrayRef<llvm::Value*>;
namespace Intrinsic = llvm::Intrinsic;

llvm::Value* constant(llvm::Type* llvm_type, Type type, int64_t bits) {
  const llvm::APInt pattern = llvm::APInt(64, bits).trunc(type.bits());
  if (type.is_pointer()) return llvm::Constant::getNullValue(llvm_type);
  if (!type.is_float()) return llvm::ConstantInt::get(llvm_type, pattern);
  const llvm::APFloat number(llvm_type->getScalarType()->getFltSemantics(), pattern);
  return llvm::ConstantFP::get(llvm_type, number);
}

llvm::Value* convert(Builder& b, llvm::Value* x, Type from, Type to) {
  llvm::Type* type = to_llvm(b.getContext(), to);
  if (from.is_float() && to.is_float()) return b.CreateFPCast(x, type);
  if (from.is_float()) {
    return b.CreateFreeze(to.is_signed() ? b.CreateFPToSI(x, type) : b.CreateFPToUI(x, type));
  }
  if (to.is_float()) return from.is_signed() ? b.CreateSIToFP(x, type) : b.CreateUIToFP(x, type);
  return b.CreateIntCast(x, type, from.is_signed());
}

llvm::Value* multiply_high_by_halves(Builder& b, Type type, llvm::Value* x, llvm::Value* y) {
  const auto low = [&](llvm::Value* word) { return b.CreateAnd(word, 0xFFFFFFFF); };
  const auto high = [&](llvm::Value* word) { return b.CreateLShr(word, 32); };
  llvm::Value* first = b.CreateAdd(b.CreateMul(high(x), low(y)), high(b.CreateMul(low(x), low(y))));
  llvm::Value* second = b.CreateAdd(b.CreateMul(low(x), high(y)), low(first));
  llvm::Value* product =
      b.CreateAdd(b.CreateMul(high(x), high(y)), b.CreateAdd(high(first), high(second)));
  if (!type.is_signed()) return product;
  // Read as unsigned, a negative factor is 2^64 too large.
  product = b.CreateSub(product, b.CreateAnd(b.CreateAShr(x, 63), y));
  return b.CreateSub(product, b.CreateAnd(b.CreateAShr(y, 63), x));
}

llvm::Value* multiply_high(Builder& b, Type type, Arguments x) {
  // Neither vector units nor WebAssembly have 128-bit products, for which LLVM may call a library.
  const bool has_narrow_words = b.GetInsertBlock()->getDataLayout().getPointerSize() < 8;
  if (type.bits() == 64 && (type.lanes > 1 || has_narrow_words)) {
    return multiply_high_by_halves(b, type, x[0], x[1]);
  }
  llvm::Type* wide = x[0]->getType()->getWithNewBitWidth(2 * type.bits());
  llvm::Value* product = b.CreateMul(b.CreateIntCast(x[0], wide, type.is_signed()),
                                     b.CreateIntCast(x[1], wide, type.is_signed()));
  return b.CreateTrunc(b.CreateLShr(product, type.bits()), x[0]->getType());
}

llvm::Value* less(Builder& b, Type type, llvm::Value* x, llvm::Value* y) {
  if (type.is_float()) return b.CreateFCmpOLT(x, y);
  return type.is_signed() ? b.CreateICmpSLT(x, y) : b.CreateICmpULT(x, y);
}

llvm::Value* pack(Builder& b, llvm::Type* type, Arguments lanes) {
  llvm::SmallVector<llvm::Constant*, 16> constants;
  for (llvm::Value* lane : lanes) {
    auto* known = llvm::dyn_cast<llvm::Constant>(lane);
    constants.push_back(known != nullptr ? known : llvm::PoisonValue::get(type->getScalarType()));
  }
  llvm::Value* vector = llvm::ConstantVector::get(constants);
  for (size_t i = 0; i < lanes.size(); ++i) {
    if (!llvm::isa<llvm::Constant>(lanes[i])) vector = b.CreateInsertElement(vector, lanes[i], i);
  }
  return vector;
}

/// Adds lanes whose contents don't matter.
llvm::Value* widen(Builder& b, llvm::Value* x, int lanes, int new_lanes) {
  if (lanes == 1) return b.CreateVectorSplat(new_lanes, x);
  if (lanes == new_lanes) return x;
  llvm::SmallVector<int, 16> mask(new_lanes, llvm::PoisonMaskElem);
  std::iota(mask.begin(), mask.begin() + lanes, 0);
  return b.CreateShuffleVector(x, mask);
}

llvm::Value* shuffle(Builder& b, const kernel::Instruction& instruction, Arguments x) {
  const int first_lanes = instruction.operands[0]->type.lanes;
  const int second_lanes = instruction.operands[1]->type.lanes;
  const int lanes = std::max(first_lanes, second_lanes);
  llvm::SmallVector<int, 16> mask;
  for (int lane : instruction.mask) {
    mask.push_back(lane < first_lanes ? lane : lane - first_lanes + lanes);
  }
  return b.CreateShuffleVector(widen(b, x[0], first_lanes, lanes),
                               widen(b, x[1], second_lanes, lanes), mask);
}

llvm::Value* float_arithmetic(Builder& b, Opcode opcode, Arguments x) {
  const auto intrinsic = [&](Intrinsic::ID id) {
    return b.CreateIntrinsic(id, x[0]->getType(), x);
  };
  switch (opcode) {
    case Opcode::Add: return b.CreateFAdd(x[0], x[1]);
    case Opcode::Subtract: return b.CreateFSub(x[0], x[1]);
    case Opcode::Multiply: return b.CreateFMul(x[0], x[1]);
    case Opcode::Divide: return b.CreateFDiv(x[0], x[1]);
    case Opcode::Negate: return b.CreateFNeg(x[0]);
    case Opcode::Equal: return b.CreateFCmpOEQ(x[0], x[1]);
    case Opcode::NotEqual: return b.CreateFCmpUNE(x[0], x[1]);
    case Opcode::LessEqual: return b.CreateFCmpOLE(x[0], x[1]);
    case Opcode::Abs: return intrinsic(Intrinsic::fabs);
    case Opcode::CopySign: return intrinsic(Intrinsic::copysign);
    case Opcode::Sqrt: return intrinsic(Intrinsic::sqrt);
    case Opcode::Fma: return intrinsic(Intrinsic::fma);
    case Opcode::Floor: return intrinsic(Intrinsic::floor);
    case Opcode::Ceil: return intrinsic(Intrinsic::ceil);
    case Opcode::Trunc: return intrinsic(Intrinsic::trunc);
    case Opcode::RoundEven: return intrinsic(Intrinsic::roundeven);
    default: TENFOLD_UNREACHABLE();
  }
}

llvm::Value* integer_arithmetic(Builder& b, Opcode opcode, Type type, Arguments x) {
  const bool is_signed = type.is_signed();
  switch (opcode) {
    case Opcode::Add: return b.CreateAdd(x[0], x[1]);
    case Opcode::Subtract: return b.CreateSub(x[0], x[1]);
    case Opcode::Multiply: return b.CreateMul(x[0], x[1]);
    case Opcode::MultiplyHigh: return multiply_high(b, type, x);
    case Opcode::Divide: return is_signed ? b.CreateSDiv(x[0], x[1]) : b.CreateUDiv(x[0], x[1]);
    case Opcode::Remainder: return is_signed ? b.CreateSRem(x[0], x[1]) : b.CreateURem(x[0], x[1]);
    case Opcode::Negate: return b.CreateNeg(x[0]);
    case Opcode::And: return b.CreateAnd(x[0], x[1]);
    case Opcode::Or: return b.CreateOr(x[0], x[1]);
    case Opcode::Xor: return b.CreateXor(x[0], x[1]);
    case Opcode::ShiftLeft: return b.CreateShl(x[0], x[1]);
    case Opcode::ShiftRight: return is_signed ? b.CreateAShr(x[0], x[1]) : b.CreateLShr(x[0], x[1]);
    case Opcode::Equal: return b.CreateICmpEQ(x[0], x[1]);
    case Opcode::NotEqual: return b.CreateICmpNE(x[0], x[1]);
    case Opcode::LessEqual:
      return is_signed ? b.CreateICmpSLE(x[0], x[1]) : b.CreateICmpULE(x[0], x[1]);
    case Opcode::Abs: return b.CreateBinaryIntrinsic(Intrinsic::abs, x[0], b.getFalse());
    case Opcode::PopulationCount: return b.CreateUnaryIntrinsic(Intrinsic::ctpop, x[0]);
    case Opcode::CountLeadingZeros:
      return b.CreateBinaryIntrinsic(Intrinsic::ctlz, x[0], b.getFalse());
    case Opcode::Any: return b.CreateIsNotNull(b.CreateBitCast(x[0], b.getIntNTy(type.lanes)));
    default: TENFOLD_UNREACHABLE();
  }
}

}  // namespace

llvm::Type* to_llvm(llvm::LLVMContext& context, Type type) {
  llvm::Type* scalar = nullptr;
  switch (type.scalar) {
    case Scalar::Void: return llvm::Type::getVoidTy(context);
    case Scalar::Pointer:
    case Scalar::ConstPointer: return llvm::PointerType::getUnqual(context);
    case Scalar::F32: scalar = llvm::Type::getFloatTy(context); break;
    case Scalar::F64: scalar = llvm::Type::getDoubleTy(context); break;
    default: scalar = llvm::Type::getIntNTy(context, type.bits());
  }
  return type.lanes == 1 ? scalar : llvm::FixedVectorType::get(scalar, type.lanes);
}

llvm::Value* translate_arithmetic(Builder& b, const kernel::Instruction& instruction, Arguments x) {
  llvm::Type* result = to_llvm(b.getContext(), instruction.type);
  const Type type = x.empty() ? instruction.type : instruction.operands[0]->type;
  switch (instruction.opcode) {
    case Opcode::Constant: return constant(result, type, instruction.immediate);
    case Opcode::Less: return less(b, type, x[0], x[1]);
    case Opcode::Min: return b.CreateSelect(less(b, type, x[0], x[1]), x[0], x[1]);
    case Opcode::Max: return b.CreateSelect(less(b, type, x[1], x[0]), x[0], x[1]);
    case Opcode::Select: return b.CreateSelect(x[0], x[1], x[2]);
    case Opcode::Convert: return convert(b, x[0], type, instruction.type);
    case Opcode::Bitcast: return b.CreateBitCast(x[0], result);
    case Opcode::HalfToFloat:
      return b.CreateFPExt(b.CreateBitCast(x[0], result->getWithNewType(b.getHalfTy())), result);
    case Opcode::FloatToHalf:
      return b.CreateBitCast(b.CreateFPTrunc(x[0], result->getWithNewType(b.getHalfTy())), result);
    case Opcode::Splat: return b.CreateVectorSplat(instruction.type.lanes, x[0]);
    case Opcode::Pack: return pack(b, result, x);
    case Opcode::Extract: return b.CreateExtractElement(x[0], instruction.immediate);
    case Opcode::Shuffle: return shuffle(b, instruction, x);
    default:
      return type.is_float() ? float_arithmetic(b, instruction.opcode, x)
                             : integer_arithmetic(b, instruction.opcode, type, x);
  }
}

}  // namespace tenfold::backend
