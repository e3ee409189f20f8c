//===- LowerTiles.cpp - Constants, elementwise ops and changes of shape ---===//

#include "Lowering.h"
#include "Pairs.h"
#include "kernel/Dialect/Composites.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/PTX.h"

#include <map>

using namespace mlir;
using namespace mlir::kernel;

Value Lowering::getElement(const LinearLayout &layout, unsigned number) {
  Value first = mapThread(layout.getThreads());
  return number ? apply<LLVM::AddOp>(first, layout.getRegisters()(number))
                : first;
}

std::string mlir::kernel::getBytes(DenseElementsAttr elements) {
  std::string bytes;
  auto append = [&](const APInt &bits) {
    for (int64_t i = 0; i < getElementBytes(elements.getElementType()); ++i)
      bytes.push_back(char(bits.getZExtValue() >> (8 * i)));
  };
  if (elements.getElementType().isInteger())
    llvm::for_each(elements.getValues<APInt>(), append);
  else
    for (const APFloat &real : elements.getValues<APFloat>())
      append(real.bitcastToAPInt());
  return bytes;
}

void mlir::kernel::lowerConstant(arith::ConstantOp constant,
                                 Lowering &lowering) {
  LinearLayout layout = lowering.layoutOf(constant);
  auto dense = dyn_cast<DenseElementsAttr>(constant.getValue());
  if (!dense || dense.isSplat()) {
    Value value = lowering.constant(dense ? dense.getSplatValue<TypedAttr>()
                                          : constant.getValue());
    lowering.registers[constant] = Registers(layout.getRegisterCount(), value);
    return;
  }
  Value table = lowering.addTable(getBytes(dense));
  Type type = lowering.getRegisterType(dense.getElementType());
  int64_t size = getElementBytes(type);
  Registers registers;
  for (unsigned i = 0; i < layout.getRegisterCount(); ++i) {
    Value offset =
        lowering.apply<LLVM::MulOp>(lowering.getElement(layout, i), size);
    Value bits =
        LLVM::LoadOp::create(lowering, lowering.getIntegerType(8 * size),
                             lowering.advance(table, offset), size);
    registers.push_back(lowering.bitcast(
        lowering.resize(bits, type.getIntOrFloatBitWidth()), type));
  }
  lowering.registers[constant] = registers;
}

void mlir::kernel::lowerElementwise(Operation *op, Lowering &lowering) {
  auto inputs = llvm::map_to_vector(op->getOperands(),
                                    [&](Value x) { return lowering.get(x); });
  size_t count = 1;
  for (const Registers &input : inputs)
    count = std::max(count, input.size());

  // Splats and broadcasts repeat registers, whose results need computing once.
  DenseMap<std::tuple<Value, Value, Value, Value>, unsigned> known;
  SmallVector<SmallVector<Value, 3>> distinct;
  SmallVector<unsigned> numbers;
  for (size_t i = 0; i < count; ++i) {
    SmallVector<Value, 3> operands;
    for (const Registers &input : inputs)
      operands.push_back(input[i % input.size()]);
    auto at = [&](size_t n) {
      return n < operands.size() ? operands[n] : Value();
    };
    static_assert(Intrinsic::mostOperands == 4);
    auto [entry, isNew] =
        known.try_emplace({at(0), at(1), at(2), at(3)}, distinct.size());
    if (isNew)
      distinct.push_back(operands);
    numbers.push_back(entry->second);
  }

  SmallVector<SmallVector<Value, 2>> results;
  for (ArrayRef rest(distinct); !rest.empty();
       rest = ArrayRef(distinct).drop_front(results.size())) {
    if (auto call = dyn_cast<IntrinsicOp>(op)) {
      results.push_back({lowerIntrinsic(call.getCallee(), rest[0], lowering)});
    } else if (Value pair = rest.size() > 1
                                ? lowerPair(op, rest[0], rest[1], lowering)
                                : Value()) {
      results.push_back({getHalf(pair, 0, lowering)});
      results.push_back({getHalf(pair, 1, lowering)});
    } else {
      results.push_back(lowerArithmetic(op, rest[0], lowering));
    }
  }
  for (OpResult result : op->getResults())
    lowering.registers[result] =
        llvm::map_to_vector<4>(numbers, [&](unsigned number) {
          return results[number][result.getResultNumber()];
        });
}

void mlir::kernel::lowerRearrangement(Operation *op, Lowering &lowering) {
  Value result = op->getResult(0);
  LinearLayout layout = lowering.layoutOf(result);
  Registers registers(layout.getRegisterCount());
  if (isa<IotaOp>(op)) {
    for (auto [i, value] : llvm::enumerate(registers))
      value =
          lowering.resize(lowering.getElement(layout, i),
                          getElementTypeOrSelf(result).getIntOrFloatBitWidth());
  } else if (isa<SplatOp>(op)) {
    llvm::fill(registers, lowering.getScalar(op->getOperand(0)));
  } else {
    Registers source = lowering.get(op->getOperand(0));
    LinearLayout from = lowering.layoutOf(op->getOperand(0));
    LinearMap map = getProjection(op);
    for (unsigned i = 0; i < registers.size(); ++i) {
      if (isa<BroadcastOp>(op))
        registers[i] = source[from.findRegister(map(layout.getRegisters()(i)))];
      else
        registers[layout.findRegister(map(from.getRegisters()(i)))] = source[i];
    }
  }
  lowering.registers[result] = registers;
}

void mlir::kernel::lowerConversion(ConvertLayoutOp conversion,
                                   Lowering &lowering) {
  LinearLayout from = lowering.layoutOf(conversion.getSource());
  LinearLayout to = lowering.layoutOf(conversion);
  Registers source = lowering.get(conversion.getSource());
  auto findLane = [&](uint32_t element) {
    return from.findThread(element) % warpSize;
  };

  // The lane to read from is linear in this thread's number and the register.
  SmallVector<uint32_t> lanes =
      llvm::map_to_vector(to.getThreads().getBases(), findLane);
  bool shuffles = false;
  for (auto [ours, theirs] : llvm::zip(to.getLanes(), from.getLanes()))
    shuffles |= theirs && theirs != ours;
  std::map<std::pair<unsigned, unsigned>, Value> fetched;
  auto fetch = [&](uint32_t element) {
    Value &value = fetched[{from.findRegister(element), findLane(element)}];
    if (value)
      return value;
    value = source[from.findRegister(element)];
    if (shuffles)
      value = lowering.shuffle(
          value,
          lowering.apply<LLVM::OrOp>(lowering.mapThread(LinearMap(lanes)),
                                     findLane(element)),
          NVVM::ShflKind::idx);
    return value;
  };

  // Where this thread's number chooses the register, each candidate is fetched.
  LinearMap choices(splitBits(from.getRegisterBits() & ~to.getRegisterBits()));
  Registers registers;
  for (unsigned i = 0; i < to.getRegisterCount(); ++i) {
    SmallVector<Value> candidates;
    for (unsigned choice = 0; choice < 1U << choices.getInputBits(); ++choice)
      candidates.push_back(fetch(to.getRegisters()(i) | choices(choice)));
    for (uint32_t bit : llvm::reverse(choices.getBases())) {
      size_t half = candidates.size() / 2;
      for (size_t j = 0; j < half; ++j)
        candidates[j] = lowering.select(lowering.hasBit(to.findThread(bit)),
                                        candidates[half + j], candidates[j]);
      candidates.truncate(half);
    }
    registers.push_back(candidates[0]);
  }
  lowering.registers[conversion] = registers;
}
