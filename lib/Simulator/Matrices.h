//===- Matrices.h - ldmatrix, stmatrix, mma.sync and wgmma ----------------===//
//
// The lanes hand in their registers and meet; one of them does the warp's work;
// they meet again and take their results. Fragments and descriptors are as the
// PTX manual draws them.
//
// A `wgmma` reads shared memory and computes at the wait that retires it. Until
// then each register of its result holds a ticket, a NaN that names it. The
// next `wgmma` takes tickets to mean that it continues the sum, and a wait
// exchanges them for the values. Anything else that reads one gets the NaN.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_SIMULATOR_MATRICES_H
#define KERNEL_SIMULATOR_MATRICES_H

#include "Hooks.h"
#include "TensorCore.h"

#include <deque>

namespace kernelopt::sim {

struct Thread;

/// The matrix instructions of one warp.
class MatrixUnit {
public:
  /// Forgets the matmuls of the last block.
  void reset();
  /// Runs on the thread's own fiber. `words` are the instruction's operands in
  /// order, and become its results.
  void run(Thread &thread, const MatrixSite &site, uint32_t *words);
  /// A `wgmma` that no wait has retired, or null.
  const MatrixSite *findUnretired() const;

private:
  struct Matmul {
    const MatrixSite *site = nullptr;
    uint64_t aDescriptor = 0, bDescriptor = 0;
    std::vector<Line> a, b;
    std::vector<uint32_t> accumulator;
    uint32_t ticket = 0;
    /// The ticket of the matmul whose accumulator it continues, or 0.
    uint32_t continued = 0;
    /// How many commits came before it.
    uint64_t group = 0;
  };

  void moveMatrices(Thread &thread, const MatrixSite &site, uint32_t *words);
  void multiplyNow(const MatrixSite &site);
  void start(const MatrixSite &site);
  void readOperands(Thread &thread, Matmul &matmul);
  void wait(Thread &thread, const MatrixSite &site);
  void retireOldest();

  /// These gather a fragment that begins at word `first` of each lane.
  std::vector<Line> getLines(size_t first, size_t count) const;
  std::vector<uint32_t> getAccumulator(size_t first, size_t count) const;

  std::array<uint32_t *, warpSize> lanes = {};
  std::deque<Matmul> inFlight, retired;
  uint32_t started = 0;
  uint64_t commits = 0;
  bool isFenced = false;
  /// Why the last instruction broke a rule, or null.
  const char *complaint = nullptr;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_MATRICES_H
