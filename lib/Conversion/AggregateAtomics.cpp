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

/// How many of `enabled` hold. A thread has only seven predicates, so they wait
/// for the atomic as the bits of a word, and `enabled` then tests those.
static Value countAsBits(Registers &enabled, Lowering &lowering) {
  constexpr size_t wordBits = 32;
  Value count = lowering.i32(0);
  for (size_t first = 0; first < enabled.size(); first += wordBits) {
    MutableArrayRef<Value> part =
        MutableArrayRef(enabled).drop_front(first).take_front(wordBits);
    auto getBit = [](size_t number) { return int32_t(1U << number); };
    Value word = lowering.i32(0);
    for (auto [number, isEnabled] : llvm::enumerate(part))
      word = lowering.select(
          isEnabled, lowering.apply<LLVM::OrOp>(word, getBit(number)), word);
    count = lowering.apply<LLVM::AddOp>(count,
                                        LLVM::CtPopOp::create(lowering, word));
    // A shuffle to the same lane keeps LLVM from going back to the predicates.
    word = lowering.shuffle(word, lowering.i32(0), NVVM::ShflKind::bfly);
    for (auto [number, isEnabled] : llvm::enumerate(part))
      isEnabled = lowering.compare(
          ne, lowering.apply<LLVM::AndOp>(word, getBit(number)), 0);
  }
  return count;
}

Registers mlir::kernel::addForWarp(const Registers &amounts, Registers &enabled,
                                   function_ref<Value(Value, Value)> add,
                                   Lowering &lowering) {
  Type type = amounts[0].getType();
  Value zero = lowering.zero(type);
  // Each step becomes one predicated add.
  auto advance = [&](Value sum, size_t number) {
    Value more = lowering.apply<LLVM::AddOp>(sum, amounts[number]);
    return enabled[number] ? lowering.select(enabled[number], more, sum) : more;
  };

  Value own = zero, takesPart = lowering.constant(lowering.getI1Type(), 0);
  if (enabled[0] && enabled.size() > 4 &&
      llvm::all_of(amounts, [](Value x) { return matchPattern(x, m_One()); })) {
    own = lowering.resize(countAsBits(enabled, lowering),
                          type.getIntOrFloatBitWidth());
    takesPart = lowering.compare(ne, own, 0);
  } else {
    for (auto [number, isEnabled] : llvm::enumerate(enabled)) {
      own = advance(own, number);
      takesPart = isEnabled ? lowering.apply<LLVM::OrOp>(takesPart, isEnabled)
                            : lowering.constant(lowering.getI1Type(), -1);
    }
  }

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

  Value next = lowering.apply<LLVM::AddOp>(
      lowering.shuffle(old, leader, NVVM::ShflKind::idx), earlier);
  Registers results;
  for (auto [number, isEnabled] : llvm::enumerate(enabled)) {
    results.push_back(isEnabled ? lowering.select(isEnabled, next, zero)
                                : next);
    next = advance(next, number);
  }
  return results;
}
