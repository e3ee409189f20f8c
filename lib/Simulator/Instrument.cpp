//===- Instrument.cpp - From a GPU's instructions to calls ----------------===//
//
// No rewrite adds a branch, and data goes through the thread's `Registers`, so
// that one hook serves every width and kind of access:
//
//   %x = ptx.load %p if %live else %fill
//
//   llvm.store %fill, %thread
//   llvm.call @simulator.access(%thread, SITE, %p, %live)
//   %x = llvm.load %thread
//
//===----------------------------------------------------------------------===//

#include "Instrument.h"

#include "SiteTable.h"
#include "kernel/Target/Compile.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace kernelopt;
using namespace kernelopt::sim;
using namespace mlir;

namespace {

class Instrumenter {
public:
  explicit Instrumenter(ModuleOp module)
      : module(module), builder(module.getLoc(), module.getContext()),
        i32(builder.getI32Type()), i64(builder.getI64Type()),
        pointer(LLVM::LLVMPointerType::get(module.getContext())) {}

  Result<Sites> run(LLVM::LLVMFuncOp kernel) {
    auto cluster = kernel->getAttrOfType<DenseI32ArrayAttr>(
        NVVM::NVVMDialect::getClusterDimAttrName());
    makeEntry(kernel);
    Operation *unknown = nullptr;
    for (Block &block : entry.getBody())
      for (Operation &op : llvm::make_early_inc_range(block))
        if (!unknown && failed(rewrite(&op)))
          unknown = &op;
    if (unknown)
      return makeError(ErrorKind::Input,
                       "the simulator cannot run this " +
                           unknown->getName().getStringRef().str(),
                       kernel::getSourceLocation(unknown->getLoc()),
                       "unsupported");
    Result<Sites> sites = table.take();
    if (cluster && !sites.failed())
      sites->clusterSize = cluster[0];
    return sites;
  }

private:
  using Meeting = MeetingSite::Kind;

  /// Moves the kernel's body to an `Entry`, and drops what only a GPU knows.
  void makeEntry(LLVM::LLVMFuncOp kernel) {
    builder.setInsertionPointToEnd(module.getBody());
    entry = LLVM::LLVMFuncOp::create(builder, entryName,
                                     getFunctionType({}, {pointer, pointer}));
    entry.getBody().takeBody(kernel.getBody());
    Block &first = entry.getBody().front();
    unsigned parameters = first.getNumArguments();
    thread = first.addArgument(pointer, module.getLoc());
    Value slots = first.addArgument(pointer, module.getLoc());
    builder.setInsertionPointToStart(&first);
    for (unsigned number : llvm::seq(parameters)) {
      Value parameter = first.getArgument(number);
      parameter.replaceAllUsesWith(
          load(parameter.getType(), advance(slots, number * sizeof(uint64_t))));
    }
    first.eraseArguments(0, parameters);

    // Functions that are called are declared anew, under the library's names.
    for (auto function :
         llvm::make_early_inc_range(module.getOps<LLVM::LLVMFuncOp>()))
      if (function != entry)
        function.erase();
    if (Operation *shared = module.lookupSymbol(ptx::sharedMemorySymbol))
      shared->erase();
    module->setDiscardableAttrs(builder.getDictionaryAttr({}));
  }

  LogicalResult rewrite(Operation *op) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    if (isMatrixInstruction(op))
      return convertMatrixInstruction(op);
    if (isCopyInstruction(op))
      return convertCopyInstruction(op);
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<ptx::LoadOp, ptx::StoreOp, ptx::AtomicOp, ptx::BeginBufferOp,
              ptx::BeginWriteOp, NVVM::Barrier0Op, NVVM::SyncWarpOp,
              NVVM::ClusterArriveOp, NVVM::ClusterWaitOp, NVVM::MapaOp,
              NVVM::ShflOp, NVVM::VoteSyncOp, NVVM::ReduxOp, NVVM::Exit,
              NVVM::ConvertF32x2ToF8x2Op, NVVM::ConvertF8x2ToF16x2Op,
              LLVM::AddressOfOp, LLVM::AllocaOp, LLVM::CallOp,
              LLVM::CallIntrinsicOp>([&](auto known) { return convert(known); })
        .Case<LLVM::SDivOp, LLVM::SRemOp, LLVM::UDivOp, LLVM::URemOp>(
            [&](Operation *) { return avoidTrap(op); })
        .Case([&](LLVM::MaxNumOp) { return orderZeros(op, "__nv_fmax"); })
        .Case([&](LLVM::MinNumOp) { return orderZeros(op, "__nv_fmin"); })
        .Case<LLVM::LoadOp, LLVM::StoreOp, LLVM::AtomicCmpXchgOp,
              LLVM::AtomicRMWOp>([](auto access) {
          // These serve the fault record and `vprintf`, never a buffer.
          return failure(llvm::any_of(access->getOperandTypes(), isShared));
        })
        .Default([&](Operation *) {
          if (std::optional<size_t> offset = findSpecialRegister(op))
            return replace(op, load(i32, advance(thread, *offset)));
          return success(isa<LLVM::LLVMDialect>(op->getDialect()) &&
                         !isa<LLVM::InlineAsmOp>(op));
        });
  }

  //===--------------------------------------------------------------------===//
  // Memory
  //===--------------------------------------------------------------------===//

  LogicalResult convert(ptx::LoadOp op) {
    if (op.getOther())
      store(op.getOther(), thread);
    access(table.add(op), op.getAddress(), op.getPredicate());
    return replace(op, load(op.getType(), thread));
  }

  LogicalResult convert(ptx::StoreOp op) {
    store(op.getValue(), thread);
    access(table.add(op), op.getAddress(), op.getPredicate());
    return replace(op, {});
  }

  LogicalResult convert(ptx::AtomicOp op) {
    store(op.getValue(), thread);
    if (op.getExpected())
      store(op.getExpected(), advance(thread, sizeof(uint64_t)));
    access(table.add(op), op.getAddress(), op.getPredicate());
    Value old = load(op.getType(), thread);
    if (op.getPredicate())
      old = LLVM::SelectOp::create(builder, op.getPredicate(), old,
                                   LLVM::ZeroOp::create(builder, op.getType()));
    return replace(op, old);
  }

  LogicalResult convert(ptx::BeginBufferOp op) {
    call("beginBuffer", {},
         {thread, constant(table.add(op)), op.getAddress(), op.getBytes()});
    return replace(op, {});
  }

  LogicalResult convert(ptx::BeginWriteOp op) {
    Value writes = advance(thread, offsetof(Registers, writes));
    store(LLVM::AddOp::create(builder, load(i32, writes), constant(1)), writes);
    return replace(op, {});
  }

  LogicalResult convert(LLVM::AddressOfOp op) {
    if (op.getGlobalName() != ptx::sharedMemorySymbol)
      return success();
    Value base = LLVM::ConstantOp::create(builder, i64, sharedBase);
    return replace(op, LLVM::IntToPtrOp::create(builder, op.getType(), base));
  }

  /// One that stayed in a loop would outgrow any stack.
  LogicalResult convert(LLVM::AllocaOp op) {
    APInt count;
    if (!matchPattern(op.getArraySize(), m_ConstantInt(&count)))
      return failure();
    op->moveBefore(&entry.getBody().front().front());
    builder.setInsertionPoint(op);
    op.getArraySizeMutable().assign(constant(count.getZExtValue()));
    return success();
  }

  LogicalResult convertMatrixInstruction(Operation *op) {
    // Each operand takes one word, or two for a descriptor.
    uint32_t count = std::max(op->getNumOperands() + 2, op->getNumResults());
    if (count > matrixWordCount) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToStart(&entry.getBody().front());
      matrixWordCount = count;
      matrixWords =
          LLVM::AllocaOp::create(builder, pointer, i32, constant(count), 8);
    }
    size_t offset = 0;
    for (Value operand : op->getOperands()) {
      if (isShared(operand.getType()))
        operand = LLVM::PtrToIntOp::create(builder, i32, operand);
      else if (operand.getType().isInteger(1))
        operand = widen(operand);
      store(operand, advance(matrixWords, offset));
      offset += operand.getType().getIntOrFloatBitWidth() / 8;
    }
    call("matrix", {},
         {thread, constant(table.addMatrixInstruction(op)), matrixWords});
    for (OpResult result : op->getResults())
      result.replaceAllUsesWith(load(
          result.getType(),
          advance(matrixWords, result.getResultNumber() * sizeof(uint32_t))));
    return replace(op, {});
  }

  LogicalResult convertCopyInstruction(Operation *op) {
    constexpr uint32_t mostOperands = 12;
    if (op->getNumOperands() > mostOperands)
      return failure();
    if (!copyOperands) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToStart(&entry.getBody().front());
      copyOperands = LLVM::AllocaOp::create(builder, pointer, i64,
                                            constant(mostOperands), 8);
    }
    for (auto [number, operand] : llvm::enumerate(op->getOperands())) {
      Value wide = operand;
      if (!operand.getType().isInteger())
        wide = LLVM::PtrToIntOp::create(builder, i64, operand);
      else if (operand.getType() != i64)
        wide = LLVM::ZExtOp::create(builder, i64, operand);
      store(wide, advance(copyOperands, number * sizeof(uint64_t)));
    }
    call("copy", {},
         {thread, constant(table.addCopyInstruction(op)), copyOperands});
    return replace(op, {});
  }

  void access(uint32_t site, Value address, Value predicate) {
    call("access", {},
         {thread, constant(site), address,
          predicate ? widen(predicate) : constant(1)});
  }

  //===--------------------------------------------------------------------===//
  // Threads
  //===--------------------------------------------------------------------===//

  static std::optional<size_t> findSpecialRegister(Operation *op) {
    constexpr size_t block = offsetof(Registers, blockId);
    constexpr size_t grid = offsetof(Registers, gridSize);
    constexpr size_t axis = sizeof(uint32_t);
    return TypeSwitch<Operation *, std::optional<size_t>>(op)
        .Case([](NVVM::ThreadIdXOp) { return offsetof(Registers, threadId); })
        .Case([](NVVM::BlockIdXOp) { return block; })
        .Case([](NVVM::BlockIdYOp) { return block + axis; })
        .Case([](NVVM::BlockIdZOp) { return block + 2 * axis; })
        .Case([](NVVM::GridDimXOp) { return grid; })
        .Case([](NVVM::GridDimYOp) { return grid + axis; })
        .Case([](NVVM::GridDimZOp) { return grid + 2 * axis; })
        .Default(std::nullopt);
  }

  LogicalResult convert(NVVM::Barrier0Op op) {
    meet(Meeting::Barrier);
    return replace(op, {});
  }

  /// Lowering puts nothing between a cluster barrier's two halves.
  LogicalResult convert(NVVM::ClusterArriveOp op) {
    if (!isa<NVVM::ClusterWaitOp>(op->getNextNode()))
      return failure();
    meet(Meeting::ClusterBarrier);
    return replace(op, {});
  }

  LogicalResult convert(NVVM::ClusterWaitOp op) { return replace(op, {}); }

  LogicalResult convert(NVVM::MapaOp op) {
    return replace(op, LLVM::IntToPtrOp::create(
                           builder, op.getType(),
                           call("mapToPeer", i64, op->getOperands())));
  }

  LogicalResult convert(NVVM::SyncWarpOp op) {
    if (!isWholeWarp(op.getMask()))
      return failure();
    meet(Meeting::WarpBarrier);
    return replace(op, {});
  }

  LogicalResult convert(NVVM::ShflOp op) {
    if (!isWholeWarp(op.getThreadMask()) || op.getType() != i32)
      return failure();
    return replace(op, meet(getMeetingKind(op.getKind()), op.getVal(),
                            op.getOffset(), op.getMaskAndClamp()));
  }

  LogicalResult convert(NVVM::VoteSyncOp op) {
    std::optional<Meeting> kind = getMeetingKind(op.getKind());
    if (!isWholeWarp(op.getMask()) || !kind)
      return failure();
    Value result = meet(*kind, widen(op.getPred()));
    if (op.getType() != i32)
      result = LLVM::TruncOp::create(builder, op.getType(), result);
    return replace(op, result);
  }

  LogicalResult convert(NVVM::ReduxOp op) {
    std::optional<Meeting> kind = getMeetingKind(op.getKind());
    if (!isWholeWarp(op.getMaskAndClamp()) || !kind)
      return failure();
    return replace(op, meet(*kind, op.getVal()));
  }

  LogicalResult convert(NVVM::Exit op) {
    call("exit", {}, {thread});
    return replace(op, {});
  }

  static bool isWholeWarp(Value mask) {
    APInt lanes;
    return matchPattern(mask, m_ConstantInt(&lanes)) && lanes.isAllOnes();
  }

  Value meet(Meeting kind, Value value = {}, Value lane = {},
             Value clamp = {}) {
    auto orZero = [&](Value given) { return given ? given : constant(0); };
    return call("meet", i32,
                {thread, constant(table.add(kind, builder.getLoc())),
                 orZero(value), orZero(lane), orZero(clamp)});
  }

  //===--------------------------------------------------------------------===//
  // Arithmetic
  //===--------------------------------------------------------------------===//

  LogicalResult convert(LLVM::CallOp op) {
    std::optional<StringRef> callee = op.getCallee();
    if (!callee)
      return failure();
    return replace(op, callInstead(op, *callee));
  }

  LogicalResult convert(LLVM::CallIntrinsicOp op) {
    StringRef name = op.getIntrin();
    if (!name.consume_front("llvm.nvvm."))
      return success();
    if (!name.consume_back(".f32"))
      name.consume_back(".f");
    return replace(op, callInstead(op, name));
  }

  LogicalResult convert(NVVM::ConvertF32x2ToF8x2Op op) {
    if (op.getSat() != NVVM::SaturationMode::SATFINITE || op.getRelu())
      return failure();
    bool e5m2 = isa<Float8E5M2Type>(op.getDstTy());
    if (!e5m2 && !isa<Float8E4M3FNType>(op.getDstTy()))
      return failure();
    Value pair = call(e5m2 ? "cvt.e5m2x2.f32" : "cvt.e4m3x2.f32",
                      builder.getI16Type(), op->getOperands());
    return replace(op, LLVM::BitcastOp::create(builder, op.getType(), pair));
  }

  LogicalResult convert(NVVM::ConvertF8x2ToF16x2Op op) {
    if (op.getRelu())
      return failure();
    bool e5m2 = isa<Float8E5M2Type>(op.getSrcType());
    Value pair = widen(
        LLVM::BitcastOp::create(builder, builder.getI16Type(), op.getSrc()));
    pair = call(e5m2 ? "cvt.f16x2.e5m2x2" : "cvt.f16x2.e4m3x2", i32, pair);
    return replace(op, LLVM::BitcastOp::create(builder, op.getType(), pair));
  }

  /// LLVM lets the host's `maxnum` take either zero, but PTX's does not.
  LogicalResult orderZeros(Operation *op, StringRef function) {
    Type type = op->getResult(0).getType();
    if (auto vector = dyn_cast<VectorType>(type)) {
      Value result = op->getOperand(0);
      for (int64_t i : llvm::seq(vector.getNumElements())) {
        Value position = LLVM::ConstantOp::create(builder, i32, i);
        auto operands = llvm::map_to_vector(op->getOperands(), [&](Value all) {
          return LLVM::ExtractElementOp::create(builder, all, position)
              .getRes();
        });
        result = LLVM::InsertElementOp::create(
            builder, result, callWidened(function, operands), position);
      }
      return replace(op, result);
    }
    if (type.isF32() || type.isF64())
      return replace(
          op, callInstead(op, function.str() + (type.isF32() ? "f" : "")));
    return replace(op, callWidened(function, op->getOperands()));
  }

  /// Calls the f32 form of `function` on 16-bit floats.
  Value callWidened(StringRef function, ValueRange halves) {
    Type f32 = builder.getF32Type();
    auto operands = llvm::map_to_vector(halves, [&](Value value) {
      return LLVM::FPExtOp::create(builder, f32, value).getResult();
    });
    return LLVM::FPTruncOp::create(builder, halves[0].getType(),
                                   call(function.str() + "f", f32, operands));
  }

  /// Where a GPU's division gives an unspecified value, a CPU's ends the
  /// process. Checked code never gets there, but `--as-is` code may.
  LogicalResult avoidTrap(Operation *op) {
    Value divisor = op->getOperand(1);
    auto type = dyn_cast<IntegerType>(divisor.getType());
    APInt known;
    if (!type || (matchPattern(divisor, m_ConstantInt(&known)) &&
                  known.isStrictlyPositive()))
      return success();
    auto number = [&](const APInt &bits) -> Value {
      return LLVM::ConstantOp::create(builder, type, bits);
    };
    auto equals = [&](Value value, const APInt &bits) -> Value {
      return LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::eq, value,
                                  number(bits));
    };
    unsigned width = type.getWidth();
    Value traps = equals(divisor, APInt::getZero(width));
    if (isa<LLVM::SDivOp, LLVM::SRemOp>(op)) {
      Value least = equals(op->getOperand(0), APInt::getSignedMinValue(width));
      Value negates = equals(divisor, APInt::getAllOnes(width));
      traps = LLVM::OrOp::create(builder, traps,
                                 LLVM::AndOp::create(builder, least, negates));
    }
    op->setOperand(1, LLVM::SelectOp::create(builder, traps,
                                             number(APInt(width, 1)), divisor));
    return success();
  }

  //===--------------------------------------------------------------------===//
  // Building
  //===--------------------------------------------------------------------===//

  static LogicalResult replace(Operation *op, Value result) {
    if (result)
      op->getResult(0).replaceAllUsesWith(result);
    op->erase();
    return success();
  }

  Value constant(uint32_t number) {
    return LLVM::ConstantOp::create(builder, i32, APInt(32, number));
  }

  Value widen(Value value) { return LLVM::ZExtOp::create(builder, i32, value); }

  Value advance(Value base, size_t bytes) {
    return LLVM::GEPOp::create(builder, pointer, builder.getI8Type(), base,
                               LLVM::GEPArg(static_cast<int32_t>(bytes)));
  }

  Value load(Type type, Value address) {
    return LLVM::LoadOp::create(builder, type, address);
  }

  void store(Value value, Value address) {
    LLVM::StoreOp::create(builder, value, address);
  }

  LLVM::LLVMFunctionType getFunctionType(Type result, ArrayRef<Type> inputs) {
    return LLVM::LLVMFunctionType::get(
        result ? result : LLVM::LLVMVoidType::get(module.getContext()), inputs);
  }

  /// Calls a function of the library. `result` is null if it gives nothing.
  Value call(StringRef name, Type result, ValueRange operands) {
    auto arguments = llvm::map_to_vector(operands, [&](Value value) -> Value {
      if (!isa<LLVM::LLVMPointerType>(value.getType()) ||
          value.getType() == pointer)
        return value;
      return LLVM::PtrToIntOp::create(builder, i64, value);
    });
    LLVM::LLVMFuncOp &callee = declarations[name];
    if (!callee) {
      auto outside = OpBuilder::atBlockEnd(module.getBody());
      callee = LLVM::LLVMFuncOp::create(
          outside, module.getLoc(), ("simulator." + name).str(),
          getFunctionType(result,
                          llvm::to_vector(ValueRange(arguments).getTypes())));
    }
    return LLVM::CallOp::create(builder, callee, arguments).getResult();
  }

  Value callInstead(Operation *op, StringRef name) {
    return call(name, op->getNumResults() ? op->getResult(0).getType() : Type(),
                op->getOperands());
  }

  ModuleOp module;
  ImplicitLocOpBuilder builder;
  Type i32, i64, pointer;
  LLVM::LLVMFuncOp entry;
  /// The entry's `Registers`.
  Value thread;
  /// Where matrix instructions take their operands and leave their results.
  Value matrixWords;
  uint32_t matrixWordCount = 0;
  Value copyOperands;
  llvm::StringMap<LLVM::LLVMFuncOp> declarations;
  SiteTable table;
};

} // namespace

Result<Sites> sim::instrument(ModuleOp module, StringRef entry,
                              size_t parameters) {
  auto kernel = module.lookupSymbol<LLVM::LLVMFuncOp>(entry);
  if (!kernel || kernel.isExternal() || kernel.getNumArguments() != parameters)
    return makeError(ErrorKind::Input, "the code has no kernel '" +
                                           entry.str() +
                                           "' that fits the description");
  return Instrumenter(module).run(kernel);
}
