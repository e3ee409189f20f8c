//===- AggregateAtomics.cpp - One atomic add for a whole warp -------------===//
//
// Where all of a warp's elements name one address, each thread sums its own, a
// scan gives it the sum of the lanes before it, and one lane adds the total.
// That lane is the last with an enabled element: its scan is the total, and
// bounds and barriers were settled for it as for any such thread.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::ICmpPredicate;

/// The sum of `value` over the lanes before this one.
static Value sumEarlierLanes(Value value, Lowering &lowering) {
  Value earlier = lowering.zero(value.getType());
  for (uint32_t bit : splitBits(warpSize - 1)) {
    Value other =
        lowering.shuffle(value, lowering.i32(bit), NVVM::ShflKind::bfly);
    earlier =
        lowering.select(lowering.hasBit(bit),
                        lowering.apply<LLVM::AddOp>(earlier, other), earlier);
    value = lowering.apply<LLVM::AddOp>(value, other);
  }
  return earlier;
}

/// The old value for this thread's first element. `own` is the sum of its
/// elements.
static Value addSums(Value own, Value takesPart,
                     function_ref<Value(Value, Value)> add,
                     Lowering &lowering) {
  Value lanes = NVVM::VoteSyncOp::create(lowering, lowering.getI32Type(),
                                         lowering.i32(-1), takesPart,
                                         NVVM::VoteSyncKind::ballot);
  Value leader = lowering.apply<LLVM::SubOp>(
      lowering.i32(warpSize - 1),
      LLVM::CountLeadingZerosOp::create(lowering, lowering.getI32Type(), lanes,
                                        /*is_zero_poison=*/false));
  Value lane = lowering.mapThread(LinearMap::identity(laneBits));
  Value earlier = sumEarlierLanes(own, lowering);
  Value old = add(lowering.apply<LLVM::AddOp>(earlier, own),
                  lowering.compare(eq, lane, leader));
  return lowering.apply<LLVM::AddOp>(
      lowering.shuffle(old, leader, NVVM::ShflKind::idx), earlier);
}

/// Adds one for each of `enabled`. A thread has only seven predicates, so they
/// wait for the atomic as the bits of words.
static Registers countForWarp(Registers &enabled,
                              function_ref<Value(Value, Value)> add,
                              Lowering &lowering) {
  constexpr size_t wordBits = 32;
  auto getBit = [](size_t number) { return int32_t(1U << number % wordBits); };
  // LLVM does not see through a move, or it would go back to the predicates.
  auto hide = [&](Value value) {
    return lowering.intrinsic("llvm.nvvm.move.i32", value.getType(), value);
  };
  Value zero = lowering.i32(0), own = zero;
  SmallVector<Value> words(llvm::divideCeil(enabled.size(), wordBits), zero);
  for (auto [number, isEnabled] : llvm::enumerate(enabled)) {
    Value &word = words[number / wordBits];
    word = lowering.select(
        isEnabled, lowering.apply<LLVM::OrOp>(word, getBit(number)), word);
  }
  for (Value &word : words) {
    word = hide(word);
    own =
        lowering.apply<LLVM::AddOp>(own, LLVM::CtPopOp::create(lowering, word));
  }

  Value next = addSums(own, lowering.compare(ne, own, 0), add, lowering);
  Registers results;
  for (auto [number, isEnabled] : llvm::enumerate(enabled)) {
    Value bit = hide(
        lowering.apply<LLVM::AndOp>(words[number / wordBits], getBit(number)));
    isEnabled = lowering.compare(ne, bit, 0);
    results.push_back(lowering.select(isEnabled, next, zero));
    next = lowering.apply<LLVM::AddOp>(
        next, lowering.apply<LLVM::LShrOp>(bit, int64_t(number % wordBits)));
  }
  return results;
}

Registers mlir::kernel::addForWarp(const Registers &amounts, Registers &enabled,
                                   function_ref<Value(Value, Value)> add,
                                   Lowering &lowering) {
  Type type = amounts[0].getType();
  if (enabled[0] && enabled.size() > 4 && type.isInteger(32) &&
      llvm::all_of(amounts, [](Value x) { return matchPattern(x, m_One()); }))
    return countForWarp(enabled, add, lowering);

  Value zero = lowering.zero(type), own = zero;
  Value takesPart =
      lowering.constant(lowering.getI1Type(), enabled[0] ? 0 : -1);
  auto ifEnabled = [&](Value value, size_t number) {
    return enabled[number] ? lowering.select(enabled[number], value, zero)
                           : value;
  };
  Registers results;
  for (auto [number, amount] : llvm::enumerate(amounts)) {
    results.push_back(own);
    own = lowering.apply<LLVM::AddOp>(own, ifEnabled(amount, number));
    if (enabled[number])
      takesPart = lowering.apply<LLVM::OrOp>(takesPart, enabled[number]);
  }
  Value first = addSums(own, takesPart, add, lowering);
  for (auto [number, result] : llvm::enumerate(results))
    result = ifEnabled(lowering.apply<LLVM::AddOp>(first, result), number);
  return results;
}
