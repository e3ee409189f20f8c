//===- Collisions.h - Whether two threads can touch one byte --------------===//

#ifndef KERNEL_PROVER_COLLISIONS_H
#define KERNEL_PROVER_COLLISIONS_H

#include "kernel/Prover/Prover.h"

#include <map>

namespace mlir::kernel {

/// How far apart two threads can be.
enum class Reach { None, Warp, Block };
StringRef getReachName(Reach reach);

/// How a run of one access relates to a later run of another.
struct Distance {
  /// The outermost loop around both that has gone round in between, if any.
  Operation *loop = nullptr;
  /// Whether it has gone round just once.
  bool once = false;

  bool operator==(const Distance &other) const = default;
};

/// Answers for a scheduled kernel whose shared buffers have offsets. What
/// cannot be decided counts as a collision.
class Collisions {
public:
  explicit Collisions(FuncOp kernel, Purpose purpose = Purpose::Decide);

  /// The reach of two different threads, one in each access, that touch the
  /// same byte of physical memory.
  /// With `isOrderedInWarps`, no effort goes into telling `Warp` from `None`.
  Reach find(AccessOp earlier, AccessOp later, Distance distance,
             bool isOrderedInWarps = false);

  /// The reach of any two threads of the block.
  Reach getWidestReach() const {
    return warps > 1 ? Reach::Block : Reach::Warp;
  }

  Prover prover;

private:
  /// What settles most pairs without a question to the solver.
  struct Footprint {
    /// An index is `base` plus an offset that depends on the element: one that
    /// lies in `offsets`, and is congruent to their low end modulo `step`.
    struct Index {
      Term base;
      Interval range, offsets;
      Int step;
    };
    Value buffer, root;
    /// For shared memory, the bytes that it may touch.
    int64_t begin = 0, end = 0;
    SmallVector<Index, 2> indices;
    /// The lane, the warp, the mask and the indices: equal for accesses by the
    /// same threads to the same places.
    SmallVector<Term> key;
  };
  struct Side;
  struct Question {
    Operation *earlier, *later, *loop;
    bool once, isOrderedInWarps;

    auto operator<=>(const Question &other) const = default;
  };

  const Footprint &getFootprint(AccessOp access);
  bool areApart(const Footprint &a, const Footprint &b, Distance distance);
  Side describe(AccessOp access, const LoopIteration *iteration,
                unsigned group);
  Term getOverlap(const Side &earlier, const Side &later, Distance distance);
  Term relateIterations(Term question, Distance distance,
                        const LoopIteration *earlier);
  Reach solve(AccessOp earlier, AccessOp later, Distance distance,
              bool isOrderedInWarps);

  FuncOp kernel;
  unsigned warps;
  Purpose purpose;
  uint64_t questionsLeft;
  DenseMap<Operation *, std::unique_ptr<Footprint>> footprints;
  std::map<Question, Reach> known;
  /// The keys of accesses in which no two threads meet, wherever they stand.
  DenseMap<ArrayRef<Term>, bool> isPrivate;
};

} // namespace mlir::kernel

#endif // KERNEL_PROVER_COLLISIONS_H
