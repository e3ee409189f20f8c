//===- AccessBeliefs.cpp - Bounds, views and vectors ----------------------===//
//
// These beliefs are written in the IR itself. Once a kernel is checked, each
// access and view that is not masked or asserted has been proved, so the
// concrete addresses are all that is needed.
//
//===----------------------------------------------------------------------===//

#include "Beliefs.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;
using llvm::formatv;

namespace {
struct AccessChecker {
  void checkBounds();
  void checkVectors(const LinearLayout &layout);
  void checkMask(ArrayRef<uint32_t> vector);
  void checkSteps(const LinearLayout &layout);
  void checkAggregation(const LinearLayout &layout);

  std::string name(size_t element) {
    return describeElement(access.getPointer().getType(), element);
  }
  std::string getNoun() const { return getAccessNoun(access).str(); }
  /// Reports unless `to` is `bytes` after `from`.
  void expectDistance(size_t from, size_t to, int64_t bytes);
  void report(Belief belief, std::string claim, std::string truth) {
    findings.add({belief, access.getLoc(), std::move(claim), std::move(truth)},
                 run);
  }

  AccessOp access;
  const Places &places;
  const Interpreter &run;
  Findings &findings;
};
} // namespace

void AccessChecker::checkBounds() {
  for (auto [dimension, index] : llvm::enumerate(getIndices(access))) {
    const Tile &tile = run.get(index);
    int64_t extent = places.buffer.extents[dimension];
    for (size_t i = 0; i < places.offsets.size(); ++i) {
      int64_t value = tile[tile.size() == 1 ? 0 : i].getSExtValue();
      if (places.isEnabled[i] && (value < 0 || value >= extent))
        return report(Belief::Bounds,
                      formatv("this {0} stays inside dimension {1} of '{2}'",
                              getNoun(), dimension,
                              getBufferName(getBuffer(access))),
                      formatv("{0} has index {1}, and the extent is {2}",
                              name(i), value, extent));
    }
  }
}

void AccessChecker::expectDistance(size_t from, size_t to, int64_t bytes) {
  auto seen = int64_t(places.getAddress(to) - places.getAddress(from));
  // Addresses of shared memory have 32 bits.
  if (isa<SharedType>(getBuffer(access).getType()))
    seen = int32_t(seen);
  if (seen != bytes)
    report(Belief::Vector,
           formatv("{0} of this {1} lies {2} bytes after {3}", name(to),
                   getNoun(), bytes, name(from)),
           formatv("it lies {0} bytes after it", seen));
}

void AccessChecker::checkMask(ArrayRef<uint32_t> vector) {
  auto isEnabled = [&](uint32_t i) { return bool(places.isEnabled[i]); };
  MaskShape shape = getPlan(access).getMask();
  if (shape == MaskShape::Any || llvm::all_of(vector, isEnabled))
    return;
  if (shape == MaskShape::Uniform
          ? llvm::any_of(vector, isEnabled)
          : isEnabled(vector.front()) && isEnabled(vector.back()))
    report(Belief::Mask,
           formatv("the mask of this {0} has the shape '{1}' in each vector",
                   getNoun(), stringifyMaskShape(shape)),
           formatv("it leaves out {0} and not all of its neighbours",
                   name(*llvm::find_if_not(vector, isEnabled))));
}

void AccessChecker::checkVectors(const LinearLayout &layout) {
  // The elements of the first vector, in the order of their addresses.
  SmallVector<uint32_t> members = {0};
  for (uint32_t bit : getVectorBits(access, layout))
    for (size_t i : llvm::seq(members.size()))
      members.push_back(members[i] | bit);
  if (members.size() == 1)
    return;
  int64_t size = getElementBytes(getBufferElement(getBuffer(access).getType()));
  uint64_t width = members.size() * size;
  for (uint32_t first = 0; first < places.offsets.size(); ++first) {
    if (first & members.back())
      continue;
    auto vector =
        llvm::map_to_vector(members, [&](uint32_t i) { return first | i; });
    if (llvm::none_of(vector,
                      [&](uint32_t i) { return bool(places.isEnabled[i]); }))
      continue;
    checkMask(vector);
    for (auto [position, element] : llvm::enumerate(vector))
      if (places.isEnabled[element])
        expectDistance(first, element, int64_t(position) * size);
    if (uint64_t excess = places.getAddress(first) % width)
      report(Belief::Vector,
             formatv("each vector of this {0} is aligned to {1} bytes",
                     getNoun(), width),
             formatv("the one at {0} is {1} bytes past that", name(first),
                     excess));
  }
}

/// An element's address is taken from the register without its stepped bits,
/// whether or not that one is enabled.
void AccessChecker::checkSteps(const LinearLayout &layout) {
  SmallVector<int32_t> steps = getRegisterSteps(access, layout);
  for (uint32_t element = 0; element < places.offsets.size(); ++element) {
    uint32_t base = element;
    int64_t distance = 0;
    for (auto [bit, step] : llvm::zip(layout.getRegisters().getBases(), steps))
      if (step && element & bit) {
        base -= bit;
        distance += step;
      }
    if (base != element && places.isEnabled[element])
      expectDistance(base, element, distance);
  }
}

void AccessChecker::checkAggregation(const LinearLayout &layout) {
  for (uint32_t element = 0; element < places.offsets.size(); ++element)
    if (places.isEnabled[element])
      expectDistance(element & layout.getWarpBits(), element, 0);
}

void audit::checkAccess(AccessOp access, const Places &places,
                        const Interpreter &run, Findings &findings) {
  AccessChecker checker = {access, places, run, findings};
  checker.checkBounds();
  if (!isScheduled(run.launch.kernel))
    return;
  LinearLayout layout =
      getLayout(access.getPointer().getType(), run.launch.kernel.getNumWarps());
  checker.checkVectors(layout);
  checker.checkSteps(layout);
  if (getPlan(access).getInstruction() == AccessInstruction::WarpAdd)
    checker.checkAggregation(layout);
}

void audit::checkView(ViewOp view, const Interpreter &run, Findings &findings) {
  auto report = [&](const Twine &claim, std::string truth) {
    findings.add({Belief::View, view.getLoc(), ("this view " + claim).str(),
                  std::move(truth)},
                 run);
  };
  const Buffer &part = *run.findBuffer(view);
  const Buffer &whole = *run.findBuffer(view.getSource());
  std::optional<int64_t> span = part.getSpan(view.getType());
  int64_t room = whole.getSpan(view.getSource().getType()).value_or(0);
  int64_t start = part.offset - whole.offset;
  if (!span)
    return report("has a size", "an extent or a stride is negative or huge");
  if (*span == 0)
    return;
  if (start < 0 || *span > room - start)
    report("lies inside '" + getBufferName(view.getSource()) + "'",
           formatv("it takes {0} bytes from offset {1} of {2}", *span, start,
                   room));
  uint64_t alignment = getBufferAlignment(view);
  if (uint64_t excess = (part.storage->address + part.offset) % alignment)
    report("is aligned to " + Twine(alignment) + " bytes",
           formatv("it begins {0} bytes past that", excess));
  if (!view.getPeer())
    return;
  const APInt &rank = run.get(view.getPeer(), 0);
  if (rank.uge(run.launch.kernel.getClusterSize()))
    report("is of a block of its cluster",
           formatv("the rank is {0}", rank.getSExtValue()));
}

void audit::checkStep(scf::ForOp loop, const APInt &step,
                      const Interpreter &run, Findings &findings) {
  if (loop.getUnsignedCmp() ? step.isZero() : !step.isStrictlyPositive())
    findings.add({Belief::Step, loop.getLoc(), "this loop's step is positive",
                  formatv("it is {0}", step.getSExtValue())},
                 run);
}
