//===- Interpreter.h - One block, run an op at a time over whole tiles ----===//
//
// It runs checked or scheduled IR by the ops' contracts, and uses no analysis.
// Each value keeps the elements of its latest definition, so that a term can be
// evaluated against the state that an op sees.
//
// A belief must hold whatever memory holds. So the interpreter need not be
// faithful in what a load gives: a peer's shared memory is the block's own, and
// blocks run in any order, or not at all.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_AUDIT_INTERPRETER_H
#define KERNEL_LIB_AUDIT_INTERPRETER_H

#include "Arithmetic.h"
#include "Memory.h"

#include <deque>
#include <unordered_map>

namespace mlir::kernel::audit {

/// Where one run of an access goes, for each element.
struct Places {
  const Buffer &buffer;
  /// In the buffer's storage, whether or not the element is enabled.
  std::vector<int64_t> offsets = {};
  std::vector<bool> isEnabled = {};

  uint64_t getAddress(size_t element) const {
    return buffer.storage->address + uint64_t(offsets[element]);
  }
};

/// Sees what a block does, as it does it.
class Observer {
public:
  virtual ~Observer() = default;
  /// An op's result or a loop's argument has a new value.
  virtual void define(Value value) = 0;
  /// An access is about to run.
  virtual void access(AccessOp access, const Places &places) = 0;
  /// A loop, with this step, is about to run.
  virtual void enter(scf::ForOp loop, const APInt &step) = 0;
};

/// A loop that is running, and how many iterations it has completed.
struct Iteration {
  Operation *loop;
  int64_t number;
};

class Interpreter {
public:
  enum class Outcome { Ended, Polling, Unsupported };

  /// The block is cut off once it has computed `budget` elements.
  Interpreter(Launch &launch, const kernelopt::Grid &block, Observer &observer,
              int64_t budget);

  /// After `Polling`, other blocks should run before it is called again.
  Outcome run();
  /// The op that is running, or that could not.
  Operation *getCurrent() const { return current; }

  /// The latest elements of `value`; null if it has had none.
  const Tile *find(Value value) const;
  const Tile &get(Value value) const { return *find(value); }
  /// Reads a scalar as if it were a tile.
  const APInt &get(Value value, size_t element) const;
  /// Null if it has not been made.
  const Buffer *findBuffer(Value buffer) const;

  /// When `value` was last defined; 0 if never. Time only goes forward.
  uint64_t getTime(Value value) const;
  /// Whether `value` comes from the latest iteration of each loop around it.
  bool isCurrent(Value value) const;
  /// How many iterations the latest run of `loop` has completed.
  int64_t getIterations(Operation *loop) const;
  /// Whether that run is in the latest iteration of each loop around it.
  bool isCurrent(Operation *loop) const;
  /// The loops around the op that is running, outermost first.
  ArrayRef<Iteration> getLoops() const { return running; }

  Launch &launch;
  const kernelopt::Grid block;

private:
  struct Binding {
    Tile elements;
    Buffer buffer;
    uint64_t time = 0;
    ElementFunction function;
  };
  struct LoopState {
    int64_t iterations = 0;
    /// When its latest iteration began.
    uint64_t time = 0;
  };
  struct Ring {
    std::deque<std::shared_ptr<Storage>> fills;
    std::shared_ptr<Storage> arrived;
  };

  Binding &getBinding(Value value) {
    return bindings[value.getAsOpaquePointer()];
  }
  const Binding *findBinding(Value value) const;
  void set(Value value, Tile elements);
  void set(Value value, Buffer buffer);
  /// Assigns all at once, and then tells the observer.
  void hand(ValueRange from, ValueRange to);
  int64_t getInteger(Value scalar) const {
    return get(scalar, 0).getSExtValue();
  }
  bool isSince(uint64_t time, Operation *owner) const;

  // Control flow. Each gives the op that runs next, or null at the block's end.
  Operation *step(Operation *op);
  Operation *enter(Operation *loop);
  Operation *leave(Operation *terminator);
  Operation *iterate(scf::ForOp loop, const APInt &counter, bool continues,
                     ValueRange carried);
  void beginIteration(bool isFirst);

  /// Runs an op that does not branch; false if it is not known.
  bool execute(Operation *op);
  bool runElementwise(Operation *op);
  Tile runModel(Operation *op, StringRef name) const;
  void runConstant(arith::ConstantOp constant);
  void rearrange(Operation *op, ArrayRef<int64_t> sourceStrides);
  bool runCollective(Operation *op);
  void multiply(Operation *op, bool transposeA, bool transposeB,
                bool accumulates);

  // InterpretMemory.cpp
  bool executeMemoryOp(Operation *op);
  Buffer makeBuffer(Value buffer) const;
  void runAccess(AccessOp access);
  /// Calls `visit` with each element of a box that lies inside `buffer`.
  void visitBox(Value buffer, ValueRange origin, ArrayRef<int64_t> shape,
                function_ref<void(size_t, Storage &, int64_t)> visit);
  Storage &addFill(Value ring, Value slots);

  Observer &observer;
  int64_t budget;
  Operation *current;
  bool isPolling = false, isUnsupported = false;
  uint64_t clock = 0;
  /// Its entries never move.
  std::unordered_map<const void *, Binding> bindings;
  DenseMap<Operation *, LoopState> loops;
  SmallVector<Iteration> running;
  DenseMap<Value, Ring> rings;
};

} // namespace mlir::kernel::audit

#endif // KERNEL_LIB_AUDIT_INTERPRETER_H
