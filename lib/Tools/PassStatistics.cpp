//===- PassStatistics.cpp - The counters, pass by pass --------------------===//

#include "PassStatistics.h"

#include "kernel/Dialect/Statistics.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>

using namespace mlir;
using namespace mlir::kernel;
namespace cl = llvm::cl;

namespace {
class StatisticsPrinter : public PassInstrumentation {
public:
  explicit StatisticsPrinter(PassDisplayMode display) : display(display) {}

  ~StatisticsPrinter() override {
    llvm::errs() << "===- Pass statistics report -===\n";
    if (display == PassDisplayMode::List)
      llvm::sort(rows,
                 [](const Row &a, const Row &b) { return a.name < b.name; });
    for (const Row &row : rows) {
      llvm::errs().indent(2 * row.depth) << row.name << "\n";
      for (auto [counter, count] : row.counts)
        if (count)
          llvm::errs().indent(2 * row.depth + 2) << llvm::formatv(
              "(S) {0,6} {1} - {2}\n", count, counter->name, counter->meaning);
    }
  }

  void runBeforePass(Pass *pass, Operation *) override {
    StringRef flag = pass->getArgument();
    std::string name = (flag.empty() ? pass->getName() : flag).str();
    bool merges = display == PassDisplayMode::List;
    auto row = llvm::find_if(
        rows, [&](const Row &row) { return merges && row.name == name; });
    if (row == rows.end())
      row = rows.insert(row, {name, merges ? 0 : running.size(), {}});
    running.emplace_back().row = row - rows.begin();
  }

  /// What a nested pass counts is its own, and not also its parent's.
  void runAfterPass(Pass *, Operation *) override {
    const Running &last = running.back();
    for (const Counter *counter : last.events.getCounters()) {
      auto count = int64_t(last.events.get(*counter));
      rows[last.row].counts[counter] += count;
      if (running.size() > 1)
        rows[running.end()[-2].row].counts[counter] -= count;
    }
    running.pop_back();
  }

  void runAfterPassFailed(Pass *pass, Operation *op) override {
    runAfterPass(pass, op);
  }

private:
  struct Row {
    std::string name;
    size_t depth;
    llvm::MapVector<const Counter *, int64_t> counts;
  };
  struct Running {
    Statistics events;
    size_t row = 0;
  };

  PassDisplayMode display;
  std::vector<Row> rows;
  std::deque<Running> running;
};
} // namespace

/// Removes MLIR's option of that name, and gives the name.
static StringRef takeOver(StringRef name) {
  cl::getRegisteredOptions().lookup(name)->removeArgument();
  return name;
}

PassStatisticsFlags::PassStatisticsFlags()
    : isWanted(takeOver("mlir-pass-statistics"),
               cl::desc("Print the counters of each pass")),
      display(takeOver("mlir-pass-statistics-display"),
              cl::desc("How the counters are arranged"),
              cl::init(PassDisplayMode::Pipeline),
              cl::values(clEnumValN(PassDisplayMode::Pipeline, "pipeline",
                                    "Each run of a pass, in order"),
                         clEnumValN(PassDisplayMode::List, "list",
                                    "Each pass once, sorted by name"))) {}

void PassStatisticsFlags::apply(PassManager &passes) const {
  if (isWanted)
    passes.addInstrumentation(std::make_unique<StatisticsPrinter>(display));
}
