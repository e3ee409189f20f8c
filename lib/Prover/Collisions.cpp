//===- Collisions.cpp - Whether two threads can touch one byte ------------===//
//
// Take a store to s[i] and then a load of s[i ^ 1], where i is an iota of 128
// and each of four warps holds 32 elements in a row. `describe` gives each
// access a thread of its own, whose digits are variables:
//
//   store: element = lane + 32 * warp       index = element
//   load:  element = lane' + 32 * warp'     index = element ^ 1
//
// The two meet if their indices are equal and both masks hold. The terms'
// normal form splits that equation by digits, into warp == warp' and lane ==
// lane' ^ 1. The first question, whether they meet with warp != warp', then
// contradicts itself. The second, with lane != lane', has an example. So the
// reach is a warp, and a warp barrier is enough.
//
// If a loop has gone round in between, the earlier access takes its values from
// an earlier iteration, and `relateIterations` says how the two iterations
// relate. That is how s[k % 2][i] is seen not to meet the same access one
// iteration on.
//
// Most pairs never get that far: `areApart` compares their footprints, which
// are computed once for each access.
//
//===----------------------------------------------------------------------===//

#include "kernel/Prover/Collisions.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Aliasing.h"
#include "kernel/Dialect/Buffers.h"

#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "collisions"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

/// One thread's part in one run of an access.
struct Collisions::Side {
  AccessOp access;
  Point point;
  Term lane, warp;
};

Collisions::Collisions(FuncOp kernel, Purpose purpose)
    : prover(kernel, {}, purpose), kernel(kernel), warps(kernel.getNumWarps()),
      purpose(purpose), questionsLeft(budgets::collisionQuestions.limit) {
  kernel.walk(
      [&](AccessOp) { questionsLeft += budgets::collisionQuestionsPerAccess; });
}

static int64_t getSharedOffset(Value root) {
  return int64_t(root.getDefiningOp<LocalAllocOp>().getOffset().value_or(0));
}

static bool isSwizzled(Value root) {
  auto shared = dyn_cast<SharedType>(root.getType());
  return shared && !shared.getSwizzle().empty();
}

/// Makes an element's number from digits that each belong to one level of the
/// layout and one dimension, so that threads can be compared digit by digit.
Collisions::Side Collisions::describe(AccessOp access,
                                      const LoopIteration *iteration,
                                      unsigned group) {
  SymbolicValues &values = prover.values;
  Type type = access.getPointer().getType();
  LinearLayout layout = getLayout(type, warps);
  ArrayRef<int64_t> shape = getTileShape(type);
  uint32_t starts = 0;
  for (unsigned dimension = 0; dimension < shape.size(); ++dimension)
    starts |= getDimensionBits(shape, dimension) &
              -getDimensionBits(shape, dimension);

  Term zero = prover.terms.constant(0);
  Side side = {
      access, {access, zero, getElementCount(type), iteration}, zero, zero};
  auto place = [&](Term digit, unsigned thread) {
    if (thread >= warpSize)
      side.warp = side.warp + digit * (thread / warpSize);
    else
      side.lane = side.lane + digit * thread;
  };
  auto continues = [&](unsigned bit) {
    unsigned thread = layout.findThread(1U << bit);
    return !(starts >> bit & 1) && thread != warpSize &&
           thread == 2 * layout.findThread(1U << (bit - 1));
  };
  for (unsigned low = 0, end = 1; low < layout.getTileBits(); low = end++) {
    while (end < layout.getTileBits() && continues(end))
      ++end;
    Term digit = values.getDigit(low, end - low, group);
    side.point.element = side.point.element + digit * powerOfTwo(low);
    place(digit, layout.findThread(1U << low));
  }
  if (!runsInOwnersOnly(access))
    for (uint32_t bit : splitBits(layout.getCopyBits()))
      place(values.getDigit(llvm::Log2_32(bit), 1, group + 2), bit);
  return side;
}

const Collisions::Footprint &Collisions::getFootprint(AccessOp access) {
  std::unique_ptr<Footprint> &cached = footprints[access];
  if (cached)
    return *cached;
  cached = std::make_unique<Footprint>();
  Footprint &footprint = *cached;
  SymbolicValues &values = prover.values;
  footprint.buffer = getBuffer(access);
  footprint.root = getRoot(footprint.buffer);
  Side side = describe(access, nullptr, 1);
  Term element = side.point.element;

  footprint.key = {side.lane, side.warp,
                   values.getMask(access.getMask(), element)};
  for (Value index : getIndices(access)) {
    Term exact = values.get(index, element);
    footprint.key.push_back(exact);
    Polynomial base(stripWraps(exact, 32)), offset;
    llvm::copy_if(base.monomials, std::back_inserter(offset.monomials),
                  [](const Monomial &x) { return x.factor->elementBits; });
    llvm::erase_if(base.monomials,
                   [](const Monomial &x) { return x.factor->elementBits; });
    Term varying = prover.terms.sum(offset);
    Term shifted = varying + std::exchange(base.constant, Int(0));
    footprint.indices.push_back({prover.terms.sum(base), exact->range,
                                 shifted->range, varying->divisor});
  }

  if (auto shared = dyn_cast<SharedType>(footprint.root.getType())) {
    Interval bytes = Interval::of(0, getSharedBytes(shared));
    if (!isSwizzled(footprint.root)) {
      Interval starts = values.getByteOffset(access, element)->range;
      int64_t size =
          getElementBytes(getBufferElement(footprint.buffer.getType()));
      bytes = {std::clamp(starts.low, bytes.low, bytes.high),
               std::clamp(starts.high + size, bytes.low, bytes.high)};
    }
    footprint.begin = getSharedOffset(footprint.root) + int64_t(bytes.low);
    footprint.end = getSharedOffset(footprint.root) + int64_t(bytes.high);
  }
  return footprint;
}

/// Whether equal indices, and no others, name the same element. The launcher
/// sees to that for a written argument; a strided view may overlap itself.
static bool isIndexedAlike(Value a, Value b, Distance distance) {
  if (a != b || !a.getDefiningOp<ViewOp>())
    return a == b;
  return isRowMajor(a.getType()) &&
         !(distance.loop && isDefinedInside(a, distance.loop));
}

bool Collisions::areApart(const Footprint &a, const Footprint &b,
                          Distance distance) {
  bool isShared = isa<SharedType>(a.root.getType());
  if (isShared != isa<SharedType>(b.root.getType()))
    return true;
  if (isShared && (a.end <= b.begin || b.end <= a.begin))
    return true;
  if (!isShared && a.root != b.root)
    return !mayOverlap(a.root) || !mayOverlap(b.root);
  if (!isIndexedAlike(a.buffer, b.buffer, distance))
    return false;
  for (auto [x, y] : llvm::zip(a.indices, b.indices)) {
    if (!x.range.overlaps(y.range))
      return true;
    // Bases are known modulo 2^32, which offsets this small cannot make up.
    Interval small = Interval::ofSigned(31);
    if (x.base != y.base || (distance.loop && !x.base->isLaunchValue) ||
        !small.contains(x.offsets) || !small.contains(y.offsets))
      continue;
    Int step = gcd(x.step, y.step);
    if (!x.offsets.overlaps(y.offsets) ||
        (step > 1 && (x.offsets.low - y.offsets.low) % step != 0))
      return true;
  }
  return false;
}

/// That `a` and `b` are equal, with what follows modulo 2^32 spelt out, since
/// there the wraps cancel. With 64 bits they often cancel altogether.
static Term getSameIndex(Term a, Term b) {
  Interval wide = Interval::ofSigned(64);
  if (Term gap = stripWraps(a - b, 64); wide.contains(gap->range) &&
                                        wide.contains(a->range) &&
                                        wide.contains(b->range) && gap != a - b)
    return isZero(gap);
  return equal(a, b) & isZero(remainder(stripWraps(a - b, 32), powerOfTwo(32)));
}

Term Collisions::getOverlap(const Side &earlier, const Side &later,
                            Distance distance) {
  SymbolicValues &values = prover.values;
  Value a = getBuffer(earlier.access), b = getBuffer(later.access);
  auto get = [&](const Side &side, Value value) {
    return values.get(value, side.point.element, side.point.iteration);
  };
  Term overlap = prover.terms.truth(true);
  if (isIndexedAlike(a, b, distance)) {
    for (auto [x, y] :
         llvm::zip(getIndices(earlier.access), getIndices(later.access)))
      overlap = overlap & getSameIndex(get(earlier, x), get(later, y));
    return overlap;
  }
  bool isShared = isa<SharedType>(a.getType());
  if (isSwizzled(getRoot(a)) || isSwizzled(getRoot(b)) ||
      (!isShared && getRoot(a) != getRoot(b)))
    return overlap;
  auto getAddress = [&](const Side &side) {
    Value root = getRoot(getBuffer(side.access));
    return values.getByteOffset(side.access, side.point.element,
                                side.point.iteration) +
           (isShared ? getSharedOffset(root) : 0);
  };
  int64_t first = getElementBytes(getBufferElement(a.getType()));
  int64_t second = getElementBytes(getBufferElement(b.getType()));
  Term gap = getAddress(later) - getAddress(earlier);
  if (first == second && gap->divisor % first == 0)
    return isZero(gap);
  return within(gap, Interval::of(1 - second, first - 1));
}

Term Collisions::relateIterations(Term question, Distance distance,
                                  const LoopIteration *earlier) {
  SymbolicValues &values = prover.values;
  Term before = values.getIterationCount(distance.loop, earlier);
  Term now = values.getIterationCount(distance.loop, nullptr);
  if (!distance.once)
    return less(before, now);
  Term relation = equal(before + 1, now);
  for (Term variable : getVariables(question)) {
    const Symbol &symbol = variable->symbol;
    if (symbol.role != Role::Carried || symbol.op != distance.loop ||
        symbol.iteration)
      continue;
    Term element = variable->operands.empty() ? Term() : variable->operands[0];
    if (std::optional<Carried> carried = findCarried(symbol.value))
      relation =
          relation &
          equal(variable, values.getInteger(carried->next, element, earlier));
  }
  return relation;
}

Reach Collisions::solve(AccessOp earlier, AccessOp later, Distance distance,
                        bool isOrderedInWarps) {
  SymbolicValues &values = prover.values;
  const LoopIteration *before =
      distance.loop ? values.getLoopIteration(
                          distance.loop, LoopIteration::When::Earlier, nullptr)
                    : nullptr;
  Side a = describe(earlier, before, 1), b = describe(later, nullptr, 2);
  Term meet = getOverlap(a, b, distance) &
              values.getMask(earlier.getMask(), a.point.element, before) &
              values.getMask(later.getMask(), b.point.element);
  Term otherWarp = ~equal(a.warp, b.warp), otherLane = ~equal(a.lane, b.lane);

  // Loading back what was just stored is common, and needs no facts.
  const Footprint &x = getFootprint(earlier), &y = getFootprint(later);
  if (!distance.loop && x.key == y.key &&
      isIndexedAlike(x.buffer, y.buffer, distance)) {
    auto [entry, isNew] = isPrivate.try_emplace(x.key);
    if (isNew)
      entry->second = prover.solver.refutes(meet & (otherWarp | otherLane));
    if (entry->second)
      return Reach::None;
  }

  if (purpose == Purpose::Decide) {
    if (questionsLeft == 0) {
      budgets::collisionQuestions.add();
      return getWidestReach();
    }
    --questionsLeft;
  }
  if (distance.loop)
    meet = meet & relateIterations(meet, distance, before);
  // Z3 is slow on products. A barrier costs next to nothing if it runs once, or
  // beside an access to global memory.
  TermSet parts;
  collectParts(meet, parts);
  bool isWorthZ3 = (later->getParentOfType<LoopLikeOpInterface>() &&
                    isa<SharedType>(y.root.getType())) ||
                   llvm::none_of(parts, [](Term part) {
                     return part->is(TermNode::Kind::Product);
                   });
  Effort effort = purpose == Purpose::Recheck ? Effort::Full
                  : isWorthZ3                 ? Effort::Brief
                                              : Effort::Quick;
  auto canMeet = [&](Term threads) {
    return !prover.decide({a.point, b.point}, meet & threads, effort).isNever();
  };
  LDBG() << "  two threads meet if " << meet;
  if (canMeet(otherWarp))
    return Reach::Block;
  return isOrderedInWarps || canMeet(otherLane) ? Reach::Warp : Reach::None;
}

StringRef mlir::kernel::getReachName(Reach reach) {
  return reach == Reach::None   ? "none"
         : reach == Reach::Warp ? "warp"
                                : "block";
}

Reach Collisions::find(AccessOp earlier, AccessOp later, Distance distance,
                       bool isOrderedInWarps) {
  const Footprint &a = getFootprint(earlier), &b = getFootprint(later);
  if (areApart(a, b, distance))
    return Reach::None;
  if (!distance.loop && a.key == b.key &&
      isIndexedAlike(a.buffer, b.buffer, distance) && isPrivate.lookup(a.key))
    return Reach::None;
  Question key = {earlier, later, distance.loop, distance.once,
                  isOrderedInWarps};
  if (auto found = known.find(key); found != known.end())
    return found->second;
  LDBG() << getAccessNoun(earlier) << " at " << earlier.getLoc() << ", then "
         << getAccessNoun(later) << " at " << later.getLoc()
         << (distance.loop ? " in a later iteration" : "");
  Reach reach = solve(earlier, later, distance, isOrderedInWarps);
  LDBG() << "  reach " << getReachName(reach);
  return known[key] = reach;
}
