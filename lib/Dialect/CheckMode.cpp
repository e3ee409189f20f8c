//===- CheckMode.cpp - What the passes of check mode agree on -------------===//

#include "kernel/Dialect/CheckMode.h"

using namespace mlir::kernel;

std::optional<CheckRequest> CheckRequest::parse(llvm::StringRef text) {
  constexpr unsigned mostGapLevels = 4;
  CheckRequest request;
  request.findsRaces = text.consume_front("races");
  while (!(text = text.ltrim()).empty()) {
    Argument &argument = request.arguments.emplace_back();
    if (text.consumeInteger(10, argument.group) || !text.consume_front(",") ||
        text.consumeInteger(10, argument.gapLevels) ||
        argument.gapLevels > mostGapLevels)
      return std::nullopt;
    argument.isPartlyUnwritten = text.consume_front(",1");
    if (!argument.isPartlyUnwritten && !text.consume_front(",0"))
      return std::nullopt;
  }
  return request;
}
