//===- BlockRaces.h - Whether two blocks can touch one byte of a tensor ---===//

#ifndef KERNEL_PROVER_BLOCKRACES_H
#define KERNEL_PROVER_BLOCKRACES_H

#include "kernel/Prover/Prover.h"

namespace mlir::kernel {

/// Two blocks that touch one element.
struct RaceWitness {
  std::array<std::array<int64_t, 3>, 2> blocks;
  /// Of the first access, in its own buffer.
  SmallVector<Int> indices;
  /// What else it takes, such as "n is 7".
  SmallVector<std::string> clauses;
};

/// Answers for the loads, stores, atomics and boxes of a kernel in normal form.
class BlockRaces {
public:
  explicit BlockRaces(FuncOp kernel);
  ~BlockRaces();

  /// Whether `op` is of a kind that it can answer for.
  static bool knows(Operation *op);

  /// A launch condition under which no two blocks, one in each access, touch a
  /// byte, unless both store the same bits; null if none is found. The accesses
  /// have one root, or two that are the same tensor. Blocks differ only along
  /// the axes that the kernel reads.
  Term separate(Operation *first, Operation *second);
  /// For accesses that were not separated.
  std::optional<RaceWitness> findWitness(Operation *first, Operation *second);

  /// For each axis that the kernel does not read, that it has one block.
  SmallVector<std::pair<GridAxis, Term>> getIdleAxes();

private:
  struct Run;
  class Meeting;

  Run &getRun(Operation *access);
  /// `term` as it is in a second block.
  Term mirror(Term term);
  bool isConstantMemory(Value buffer);
  std::optional<SmallVector<Term>> getInputs(Term variable);

  FuncOp kernel;
  Prover prover;
  /// Null for an axis that the kernel does not read.
  std::array<Term, 3> ids;
  /// Accesses with the same indices and facts share one.
  SmallVector<std::unique_ptr<Run>> distinctRuns;
  DenseMap<Operation *, Run *> runs;
  DenseMap<Value, bool> constantMemory;
  /// The pairs that were separated by their addresses.
  DenseMap<std::pair<Run *, Run *>, Term> known;
};

} // namespace mlir::kernel

#endif // KERNEL_PROVER_BLOCKRACES_H
