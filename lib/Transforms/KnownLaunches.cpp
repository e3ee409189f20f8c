//===- KnownLaunches.cpp - Launches that a compile must accept ------------===//

#include "kernel/Transforms/KnownLaunches.h"

#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

FailureOr<KnownLaunches> KnownLaunches::read(FuncOp kernel,
                                             ArrayRef<int64_t> numbers) {
  constexpr size_t gridAxes = 3;
  KnownLaunches launches;
  launches.numbers = numbers;
  launches.starts = {gridAxes};
  for (Value argument : kernel.getArguments()) {
    auto buffer = dyn_cast<MemRefType>(argument.getType());
    launches.starts.push_back(launches.starts.back() +
                              (buffer ? 2 * buffer.getRank() : 1));
  }
  if (numbers.size() % launches.starts.back())
    return report(kernel.getLoc(), Tag::Unsupported,
                  "a launch of this kernel is described by " +
                      Twine(launches.starts.back()) + " numbers, and " +
                      Twine(numbers.size()) + " are given");
  return launches;
}

Int KnownLaunches::getValue(const Symbol &symbol,
                            ArrayRef<int64_t> launch) const {
  if (symbol.role == Role::GridSize)
    return Int(launch[symbol.getDimension()]);
  Type type = symbol.value.getType();
  ArrayRef<int64_t> own = launch.drop_front(
      starts[cast<BlockArgument>(symbol.value).getArgNumber()]);
  if (symbol.role == Role::Argument)
    return Int(llvm::SignExtend64(own[0], type.getIntOrFloatBitWidth()));
  if (symbol.role == Role::Stride)
    own = own.drop_front(cast<MemRefType>(type).getRank());
  return Int(own[symbol.getDimension()]);
}

bool KnownLaunches::allow(Term condition) const {
  for (ArrayRef<int64_t> rest = numbers; !rest.empty();
       rest = rest.drop_front(starts.back())) {
    if (!condition->isLaunchValue)
      return false;
    Valuation launch;
    for (Term variable : getVariables(condition))
      launch.set(variable, getValue(variable->symbol, rest));
    if (!launch.holds(condition))
      return false;
  }
  return true;
}
