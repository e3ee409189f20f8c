//===- Findings.cpp - The false beliefs of one launch ---------------------===//

#include "Findings.h"

#include "kernel/Input/Messages.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;

void Findings::add(const Finding &finding, const Interpreter &run) {
  if (has(finding.belief))
    return;
  seen.push_back(finding.belief);
  kernelopt::Error next = makeError(
      kernelopt::ErrorKind::Fault,
      "the compiler believes that " + finding.claim + ", but " + finding.truth,
      getSourceLocation(finding.location), "false-belief");
  llvm::copy(run.block, next.block.begin());
  auto note = [&](Location location, const std::string &text) {
    next.message +=
        "\n" + getSourceLocation(location).getPrefix() + "note: " + text;
  };
  for (const auto &[location, text] : finding.notes)
    note(location, text);
  for (const Iteration &iteration : run.getLoops())
    note(iteration.loop->getLoc(),
         llvm::formatv("in iteration {0} of this loop", iteration.number));
  note(finding.location,
       llvm::formatv("in block ({0}, {1}, {2}) of kernel '{3}', in its {4} IR",
                     run.block[0], run.block[1], run.block[2], kernel, stage));
  if (error)
    error->message += "\n" + next.message;
  else
    error = std::move(next);
}

kernelopt::Status Findings::take() {
  if (!error)
    return {};
  error->message += "\nnote: this is a bug in the compiler; please report it";
  return std::move(*error);
}

std::string audit::describeElement(Type type, size_t element) {
  if (!isTile(type))
    return "its one element";
  SmallVector<int64_t> coordinates(getTileShape(type));
  auto rest = int64_t(element);
  for (int64_t &entry : llvm::reverse(coordinates))
    rest /= std::exchange(entry, rest % entry);
  return llvm::formatv("element [{0:$[, ]}]",
                       llvm::iterator_range(coordinates));
}
