//===- SymbolicStaging.cpp - Integers that pass through shared memory -----===//
//
// A gather is a store of a whole tile, in order, and a load. The load is then
// that tile at another element, so whatever is known of the tile is kept. After
// one store in any other order, it is that tile at some unknown element. After
// several, only their ranges are kept. A load may also give the zero with which
// the buffer was cleared.
//
// Only stores that come before the load are followed, so no term is made from
// itself.
//
//===----------------------------------------------------------------------===//

#include "SymbolicOrigins.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/TermParts.h"
#include "kernel/Dialect/Buffers.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::kernel;

/// Whether `first` has ended where `second` begins, in the text.
static bool comesBefore(Operation *first, Operation *second) {
  for (; first; first = first->getParentOp())
    if (Operation *later = first->getBlock()->findAncestorOpInBlock(*second))
      return first->isBeforeInBlock(later);
  return false;
}

/// All that writes the buffer of `load`, if that is only earlier stores.
static std::optional<SmallVector<StoreOp>> findStores(LoadOp load) {
  auto buffer = getBuffer(load).getDefiningOp<LocalAllocOp>();
  if (!buffer || buffer.getScratch() || isBooleans(load.getType()))
    return std::nullopt;
  SmallVector<StoreOp> stores;
  SmallVector<Operation *> users(buffer->getUsers());
  while (!users.empty()) {
    Operation *pointers = users.pop_back_val();
    // A buffer of several dimensions is cleared through a flat view.
    if (auto view = dyn_cast<ViewOp>(pointers); view && !view.getPeer()) {
      llvm::append_range(users, view->getUsers());
      continue;
    }
    if (!isa<LocalPtrOp>(pointers))
      return std::nullopt;
    for (Operation *user : pointers->getUsers()) {
      if (isa<LoadOp>(user))
        continue;
      auto store = dyn_cast<StoreOp>(user);
      if (!store || !comesBefore(store, load) ||
          (getBuffer(store) != buffer.getResult() &&
           !matchPattern(store.getValue(), m_Zero())) ||
          !budgets::stagingStores.allows(stores.size() + 1))
        return std::nullopt;
      stores.push_back(store);
    }
  }
  return stores;
}

/// The row-major number of the element that `access` names, and that it is
/// inside the buffer.
static std::pair<Term, Term> locate(AccessOp access, Term element,
                                    const LoopIteration *iteration,
                                    SymbolicValues &values) {
  TermBuilder &terms = values.getTerms();
  Term number = terms.constant(0), isInside = terms.truth(true);
  for (auto [value, extent] : llvm::zip(
           getIndices(access), getBufferShape(getBuffer(access).getType()))) {
    Term index = values.get(value, element, iteration);
    number = number * extent + index;
    isInside = isInside & within(index, Interval::of(0, extent - 1));
  }
  return {number, isInside};
}

Term mlir::kernel::getStagedElement(LoadOp load, Term element,
                                    const LoopIteration *iteration, Term other,
                                    function_ref<Term(const Interval &)> pick,
                                    SymbolicValues &values) {
  std::optional<SmallVector<StoreOp>> stores = findStores(load);
  if (!stores || stores->empty())
    return {};
  // Stores of zeros before it only clear the buffer.
  StoreOp store = *llvm::max_element(*stores, comesBefore);
  for (StoreOp earlier : *stores) {
    Value value = earlier.getValue();
    if (earlier != store &&
        (!comesBefore(earlier, store) ||
         values.get(value, values.getAnyElement(value.getType()))->divisor !=
             0))
      return {};
  }
  Value buffer = getBuffer(load), stored = store.getValue();
  if (getBuffer(store) != buffer ||
      !store->getBlock()->findAncestorOpInBlock(*load))
    return {};
  // A guard skips what is outside, and may skip what has overflowed.
  auto mayOverflow = [](Term index) {
    return hasPart(index, [](Term x) { return x->is(TermNode::Kind::Wrap); });
  };
  auto [number, isInside] = locate(load, element, iteration, values);
  int64_t count = getElementCount(stored.getType());
  Term any = values.getAnyElement(stored.getType());
  auto [target, fits] = locate(store, any, iteration, values);
  if (!store.getMask() && target == any && fits->isTrue() &&
      count == ShapedType::getNumElements(getBufferShape(buffer.getType())) &&
      !mayOverflow(number))
    return choose(isInside,
                  values.get(stored, remainder(number, Int(count)), iteration),
                  other);

  // An older buffer would keep what the store wrote in earlier iterations. And
  // positions that depend on positions would multiply along a chain.
  Term zero = values.getTerms().constant(0);
  if (buffer.getParentBlock() != store->getBlock() || other != zero ||
      (element && element->hasData))
    return {};
  Term position = pick(Interval::of(0, count));
  Term at = remainder(position, Int(count));
  return choose(less(position, zero + count) &
                    values.getMask(store.getMask(), at, iteration),
                values.get(stored, at, iteration), zero);
}

std::optional<Interval> mlir::kernel::getStagedRange(LoadOp load,
                                                     SymbolicValues &values) {
  std::optional<SmallVector<StoreOp>> stores = findStores(load);
  if (!stores)
    return std::nullopt;
  Interval range = Interval::of(0, 0);
  auto include = [&](Value value) {
    Interval own =
        values.get(value, values.getAnyElement(value.getType()))->range;
    range = {std::min(range.low, own.low), std::max(range.high, own.high)};
  };
  for (StoreOp store : *stores)
    include(store.getValue());
  // An element that a guard skips is `other`.
  if (load.getOther())
    include(load.getOther());
  return range;
}
