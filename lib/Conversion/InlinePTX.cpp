//===- InlinePTX.cpp - The ptx dialect as LLVM instructions or inline PTX -===//
//
// An access that LLVM can express becomes a load or a store, which it can then
// optimise. Any other becomes exactly one PTX instruction:
//
//   %x = ptx.load streaming %p if %live else %other {read_only}
//   @$3 ld.global.cs.nc.b32 $0, [$2];      with $0 and $1 (%other) tied
//
//===----------------------------------------------------------------------===//

#include "InlineAsync.h"
#include "InlineMatrices.h"
#include "kernel/Conversion/Passes.h"
#include "kernel/Dialect/Lowered.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_INLINEPTXPASS
#include "kernel/Conversion/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static unsigned getSpace(Value address) {
  return cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace();
}

static bool isShared(Value address) {
  return getSpace(address) != ptx::globalAddressSpace;
}

static StringRef spellSpace(Value address) {
  if (getSpace(address) == ptx::clusterAddressSpace)
    return ".shared::cluster";
  return isShared(address) ? ".shared" : ".global";
}

static unsigned getBytes(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * vector.getElementTypeBitWidth() / 8;
  return type.getIntOrFloatBitWidth() / 8;
}

static std::string spellBits(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return llvm::formatv(".v{0}.b32", vector.getNumElements());
  return llvm::formatv(".b{0}", type.getIntOrFloatBitWidth());
}

/// Null if the access always runs.
static Value getRealPredicate(Value predicate) {
  return predicate && !matchPattern(predicate, m_One()) ? predicate : Value();
}

namespace {

/// Gathers the operands of one instruction. Each `add` method returns the text
/// that names its operand. A result, if there is one, must be added first.
class Instruction {
public:
  explicit Instruction(Operation *op) : builder(op->getLoc(), op) {}

  /// The result keeps the value `other`, if any, where the predicate is false.
  std::string addResult(Type type, Value other) {
    resultType = type;
    auto vector = dyn_cast<VectorType>(type);
    outputs.assign(vector ? vector.getNumElements() : 1, getRegisterType(type));
    SmallVector<std::string> names;
    for (Type output : outputs)
      names.push_back(addConstraint("=" + getConstraint(output)));
    if (other)
      for (auto [number, part] : llvm::enumerate(split(other)))
        addOperand(part, std::to_string(number));
    return joinRegisters(names);
  }

  std::string addValue(Value value) {
    SmallVector<std::string> names;
    for (Value part : split(value))
      names.push_back(addOperand(part, getConstraint(part.getType())));
    return joinRegisters(names);
  }

  /// LLVM's shared pointers have 32 or 64 bits, by an option of the target. A
  /// shared address always fits 32, and saves a register that way.
  std::string addAddress(Value address) {
    if (!isShared(address))
      return "[" + addOperand(address, "l") + "]";
    Value narrow =
        LLVM::PtrToIntOp::create(builder, builder.getI32Type(), address);
    return "[" + addOperand(narrow, "r") + "]";
  }

  /// Makes the instruction conditional, unless `predicate` is null.
  void setPredicate(Value predicate) {
    if (predicate)
      guard = "@" + addOperand(predicate, "b") + " ";
  }

  /// Passes an L2 eviction policy, which `.L2::cache_hint` takes last.
  void setEvictionPolicy(StringRef priority) { policy = priority; }

  /// Only an instruction that neither writes memory nor reads any that the
  /// kernel writes may be `pure`. Returns the result, or null.
  Value create(const std::string &opcode, ArrayRef<std::string> arguments,
               bool pure = false) {
    std::string text = guard + opcode + " " + llvm::join(arguments, ", ");
    if (policy.empty())
      text += ";";
    else
      text = "{ .reg .b64 policy; createpolicy.fractional.L2::" + policy.str() +
             ".b64 policy, 1.0; " + text + ", policy; }";
    if (!pure)
      constraints.emplace_back("~{memory}");

    SmallVector<Type> results;
    if (outputs.size() > 1)
      results = {
          LLVM::LLVMStructType::getLiteral(builder.getContext(), outputs)};
    else
      results = outputs;
    LLVM::InlineAsmOp::Properties properties;
    properties.asm_string = builder.getStringAttr(text);
    properties.constraints =
        builder.getStringAttr(llvm::join(constraints, ","));
    if (!pure)
      properties.has_side_effects = builder.getUnitAttr();
    auto assembly =
        LLVM::InlineAsmOp::create(builder, results, operands, properties);
    return resultType ? merge(assembly.getRes()) : Value();
  }

private:
  /// Registers are untyped, and none is narrower than 16 bits.
  Type getRegisterType(Type type) {
    if (auto vector = dyn_cast<VectorType>(type))
      return vector.getElementType();
    return builder.getIntegerType(std::max(16U, type.getIntOrFloatBitWidth()));
  }

  static std::string getConstraint(Type type) {
    if (type.isInteger(16))
      return "h";
    return type.isInteger(32) ? "r" : "l";
  }

  static std::string joinRegisters(ArrayRef<std::string> names) {
    return names.size() == 1 ? names.front()
                             : "{" + llvm::join(names, ", ") + "}";
  }

  std::string addConstraint(std::string constraint) {
    constraints.push_back(std::move(constraint));
    return "$" + std::to_string(constraints.size() - 1);
  }

  std::string addOperand(Value value, std::string constraint) {
    operands.push_back(value);
    return addConstraint(std::move(constraint));
  }

  Value createIndex(int64_t index) {
    return LLVM::ConstantOp::create(builder, builder.getI32Type(), index);
  }

  /// The registers that hold `value`.
  SmallVector<Value> split(Value value) {
    Type type = value.getType();
    if (auto vector = dyn_cast<VectorType>(type))
      return llvm::map_to_vector(llvm::seq(vector.getNumElements()),
                                 [&](int64_t index) -> Value {
                                   return LLVM::ExtractElementOp::create(
                                       builder, value, createIndex(index));
                                 });
    if (isa<FloatType>(type))
      return {LLVM::BitcastOp::create(builder, getRegisterType(type), value)};
    if (type.isInteger(8))
      return {LLVM::ZExtOp::create(builder, getRegisterType(type), value)};
    return {value};
  }

  /// The inverse of `split`, for the result.
  Value merge(Value registers) {
    if (isa<FloatType>(resultType))
      return LLVM::BitcastOp::create(builder, resultType, registers);
    if (resultType.isInteger(8))
      return LLVM::TruncOp::create(builder, resultType, registers);
    if (outputs.size() == 1)
      return registers;
    Value vector = LLVM::PoisonOp::create(builder, resultType);
    for (int64_t index : llvm::seq<int64_t>(std::ssize(outputs))) {
      Value part = LLVM::ExtractValueOp::create(builder, registers, index);
      vector = LLVM::InsertElementOp::create(builder, vector, part,
                                             createIndex(index));
    }
    return vector;
  }

  ImplicitLocOpBuilder builder;
  Type resultType;
  SmallVector<Type> outputs;
  SmallVector<Value> operands;
  SmallVector<std::string> constraints;
  std::string guard;
  StringRef policy;
};

} // namespace

/// The qualifiers that follow the state space of an `ld` or `st`. A cache
/// operator stands before `.nc`, and an eviction priority after it.
static std::string applyCacheHint(Instruction &instruction, CacheHint hint,
                                  bool nonCoherent) {
  std::string path = nonCoherent ? ".nc" : "";
  switch (hint) {
  case CacheHint::Normal:
    return path;
  case CacheHint::Streaming:
    return ".cs" + path;
  case CacheHint::L2Only:
    return ".cg" + path;
  case CacheHint::EvictFirst:
  case CacheHint::EvictLast:
    break;
  }
  StringRef priority = stringifyCacheHint(hint);
  instruction.setEvictionPolicy(priority);
  return path + ".L1::" + priority.str() + ".L2::cache_hint";
}

static Value createPlainLoad(ptx::LoadOp op, bool nonCoherent) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto load = LLVM::LoadOp::create(builder, op.getType(), op.getAddress(),
                                   getBytes(op.getType()));
  load.setInvariant(nonCoherent);
  if (!isa<VectorType>(op.getType()))
    return load;
  // LLVM splits a vector load that only feeds `extractelement`s, and the pieces
  // are neither invariant nor certain to be joined again.
  return LLVM::FreezeOp::create(builder, load);
}

static Value convert(ptx::LoadOp op) {
  Value address = op.getAddress();
  Value predicate = getRealPredicate(op.getPredicate());
  // Neither shared memory nor a volatile load takes a qualifier about caches.
  bool cached = !isShared(address) && !op.getIsVolatile();
  CacheHint hint = cached ? op.getCache() : CacheHint::Normal;
  bool nonCoherent = cached && op.getReadOnly();
  if (!predicate && hint == CacheHint::Normal && !op.getIsVolatile())
    return createPlainLoad(op, nonCoherent);

  Instruction load(op);
  std::string result =
      load.addResult(op.getType(), predicate ? op.getOther() : Value());
  std::string source = load.addAddress(address);
  load.setPredicate(predicate);
  std::string opcode = llvm::formatv(
      "ld{0}{1}{2}{3}", op.getIsVolatile() ? ".volatile" : "",
      spellSpace(address), applyCacheHint(load, hint, nonCoherent),
      spellBits(op.getType()));
  return load.create(opcode, {result, source}, /*pure=*/nonCoherent);
}

static Value convert(ptx::StoreOp op) {
  Value address = op.getAddress();
  Value predicate = getRealPredicate(op.getPredicate());
  Type type = op.getValue().getType();
  CacheHint hint = isShared(address) ? CacheHint::Normal : op.getCache();
  if (!predicate && hint == CacheHint::Normal) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    LLVM::StoreOp::create(builder, op.getValue(), address, getBytes(type));
    return {};
  }

  Instruction store(op);
  std::string destination = store.addAddress(address);
  std::string value = store.addValue(op.getValue());
  store.setPredicate(predicate);
  std::string opcode = llvm::formatv(
      "st{0}{1}{2}", spellSpace(address),
      applyCacheHint(store, hint, /*nonCoherent=*/false), spellBits(type));
  return store.create(opcode, {destination, value});
}

static StringRef spellScope(Scope scope) {
  switch (scope) {
  case Scope::Block:
    return "cta";
  case Scope::Device:
    return "gpu";
  case Scope::System:
    return "sys";
  }
  llvm_unreachable("unknown scope");
}

static std::string spellVectorAdd(VectorType type) {
  unsigned words = getBytes(type) / 4;
  std::string count = words > 1 ? ".v" + std::to_string(words) : "";
  Type element = type.getElementType();
  if (element.isF32())
    return "add" + count + ".f32";
  return "add.noftz" + count + (element.isF16() ? ".f16x2" : ".bf16x2");
}

static std::string spellOperation(AtomicKind kind, Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return spellVectorAdd(vector);
  std::string bits = std::to_string(type.getIntOrFloatBitWidth());
  switch (kind) {
  case AtomicKind::Add:
    if (type.isF16() || type.isBF16())
      return type.isF16() ? "add.noftz.f16" : "add.noftz.bf16";
    return (isa<FloatType>(type) ? "add.f" : "add.u") + bits;
  case AtomicKind::Max:
    return "max.s" + bits;
  case AtomicKind::Min:
    return "min.s" + bits;
  case AtomicKind::UMax:
    return "max.u" + bits;
  case AtomicKind::UMin:
    return "min.u" + bits;
  case AtomicKind::Exchange:
    return "exch.b" + bits;
  case AtomicKind::And:
  case AtomicKind::Or:
  case AtomicKind::Xor:
  case AtomicKind::CompareAndSwap:
    return stringifyAtomicKind(kind).str() + ".b" + bits;
  }
  llvm_unreachable("unknown atomic");
}

/// `red` gives no result, so it cannot acquire; nor has it the two swaps.
static bool isReduction(ptx::AtomicOp op) {
  return op.use_empty() &&
         llvm::is_contained({Ordering::Relaxed, Ordering::Release},
                            op.getOrdering()) &&
         !llvm::is_contained({AtomicKind::Exchange, AtomicKind::CompareAndSwap},
                             op.getKind());
}

/// A vector is passed in 32-bit registers.
static Type getWords(Type type) {
  if (!isa<VectorType>(type))
    return type;
  Type word = IntegerType::get(type.getContext(), 32);
  unsigned count = getBytes(type) / 4;
  return count > 1 ? VectorType::get(count, word) : word;
}

static Value convert(ptx::AtomicOp op, bool isFenced) {
  Value predicate = getRealPredicate(op.getPredicate());
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto castTo = [&](Type type, Value value) -> Value {
    return value && value.getType() != type
               ? LLVM::BitcastOp::create(builder, type, value)
               : value;
  };
  Type words = getWords(op.getType());
  Instruction atomic(op);
  SmallVector<std::string> arguments;
  if (!isReduction(op)) {
    Value other;
    if (predicate && !op.use_empty())
      other = LLVM::ZeroOp::create(builder, words);
    arguments.push_back(atomic.addResult(words, other));
  }
  arguments.push_back(atomic.addAddress(op.getAddress()));
  if (op.getKind() == AtomicKind::CompareAndSwap && op.getExpected())
    arguments.push_back(atomic.addValue(op.getExpected()));
  arguments.push_back(atomic.addValue(castTo(words, op.getValue())));
  atomic.setPredicate(predicate);
  std::string opcode = llvm::formatv(
      "{0}.{1}.{2}{3}.{4}", isReduction(op) ? "red" : "atom",
      stringifyOrdering(isFenced ? Ordering::Relaxed : op.getOrdering()),
      spellScope(op.getScope()), spellSpace(op.getAddress()),
      spellOperation(op.getKind(), op.getType()));
  return castTo(op.getType(), atomic.create(opcode, arguments));
}

/// ptxas fences each ordered atomic by itself, so a thread's would go to memory
/// one at a time. Those of one tile need no order among themselves, and share
/// their fences: see "Release and Acquire Patterns" in the PTX manual.
static void shareFences(MutableArrayRef<ptx::AtomicOp> run,
                        DenseSet<Operation *> &fenced) {
  if (run.size() < 2 || run[0].getOrdering() == Ordering::Relaxed ||
      isShared(run[0].getAddress()))
    return;
  auto fenceBefore = [&](Operation *op) {
    Instruction(op).create(
        "fence.acq_rel." + spellScope(run[0].getScope()).str(), {});
  };
  if (run[0].getOrdering() != Ordering::Acquire)
    fenceBefore(run.front());
  if (run[0].getOrdering() != Ordering::Release)
    fenceBefore(run.back()->getNextNode());
  fenced.insert_range(run);
}

/// The atomics that have been given fences. A `ptx.begin_write` ends each run.
static DenseSet<Operation *> shareFences(Operation *root) {
  SmallVector<SmallVector<ptx::AtomicOp>> runs(1);
  root->walk([&](Operation *op) {
    auto atomic = dyn_cast<ptx::AtomicOp>(op);
    if (!runs.back().empty() &&
        (atomic ? atomic.getOrdering() != runs.back()[0].getOrdering() ||
                      atomic.getScope() != runs.back()[0].getScope()
                : op->hasTrait<OpTrait::IsTerminator>() ||
                      !isMemoryEffectFree(op)))
      runs.emplace_back();
    if (atomic)
      runs.back().push_back(atomic);
  });
  DenseSet<Operation *> fenced;
  for (MutableArrayRef<ptx::AtomicOp> run : runs)
    shareFences(run, fenced);
  return fenced;
}

namespace {

struct InlinePTX : kernel::impl::InlinePTXPassBase<InlinePTX> {
  void runOnOperation() override {
    if (failed(kernel::expectLowered(getOperation(), getArgument())))
      return signalPassFailure();
    DenseSet<Operation *> fenced = shareFences(getOperation());
    getOperation().walk([&](Operation *op) {
      if (!isa_and_present<ptx::PTXDialect>(op->getDialect()) ||
          inlineMatrixInstruction(op))
        return;
      inlineAsync(op);
      // The other ops that are not accesses are markers for the simulator.
      Value result = TypeSwitch<Operation *, Value>(op)
                         .Case<ptx::LoadOp, ptx::StoreOp>(
                             [](auto access) { return convert(access); })
                         .Case([&](ptx::AtomicOp atomic) {
                           return convert(atomic, fenced.contains(atomic));
                         })
                         .Default(Value());
      if (result)
        op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    });
  }
};

} // namespace
