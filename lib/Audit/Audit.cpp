//===- Audit.cpp - Holding the compiler's beliefs to a concrete run -------===//

#include "kernel/Audit/Audit.h"

#include "Beliefs.h"
#include "kernel/Dialect/SchedOps.h"
#include "kernel/Isolation/Isolation.h"

#include "mlir/Bytecode/BytecodeWriter.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;
using kernelopt::ErrorKind;
using kernelopt::Grid;
using kernelopt::Status;

/// On a lowered module: the bytecode of each stage that is audited.
constexpr StringLiteral auditAttrName = "kernel.audit";

FailureOr<Program> mlir::kernel::compileForAudit(ModuleOp module,
                                                 const CompileOptions &options,
                                                 SnapshotObserver observe) {
  Builder builder(module.getContext());
  SmallVector<Attribute> stages;
  bool isWritten = true;
  auto keep = [&] {
    std::string bytes;
    llvm::raw_string_ostream stream(bytes);
    isWritten &= succeeded(writeBytecodeToFile(module, stream));
    stages.push_back(builder.getStringAttr(bytes));
  };
  if (options.asIs)
    keep();
  CompileOptions strict = options;
  strict.strictRecheck = true;
  FailureOr<Program> program =
      compile(module, strict, CodeKind::Lowered, [&](Snapshot stage, ModuleOp) {
        if (observe)
          observe(stage, module);
        if (stage == Snapshot::Checked || stage == Snapshot::Scheduled)
          keep();
        else
          module->setAttr(auditAttrName, builder.getArrayAttr(stages));
      });
  if (!isWritten)
    return failure();
  return program;
}

namespace {
/// The analyses of a kernel at one stage. They last from launch to launch.
struct Analyses {
  explicit Analyses(FuncOp kernel)
      : collisions(isScheduled(kernel) ? std::make_unique<Collisions>(kernel)
                                       : nullptr),
        prover(kernel), values(prover) {}

  std::unique_ptr<Collisions> collisions;
  Prover prover;
  ValueBeliefs values;
};

/// Runs one block, and tests each belief at the op that it is about.
class BlockAuditor : Observer {
public:
  BlockAuditor(Analyses &analyses, Launch &launch, const Grid &block,
               int64_t budget, Findings &findings)
      : interpreter(launch, block, *this, budget), analyses(analyses),
        findings(findings),
        evaluator(analyses.prover.values, interpreter, findings) {
    if (analyses.collisions)
      threads.emplace(*analyses.collisions, interpreter, findings);
  }

  Interpreter interpreter;

private:
  void define(Value value) override {
    if (auto view = value.getDefiningOp<ViewOp>())
      checkView(view, interpreter, findings);
    analyses.values.checkTerm(value, interpreter, evaluator);
  }

  void access(AccessOp access, const Places &places) override {
    analyses.values.checkFacts(access, evaluator);
    checkAccess(access, places, interpreter, findings);
    if (threads)
      threads->check(access, places);
  }

  void enter(scf::ForOp loop, const APInt &step) override {
    checkStep(loop, step, interpreter, findings);
  }

  Analyses &analyses;
  Findings &findings;
  Evaluator evaluator;
  std::optional<ThreadBeliefs> threads;
};
} // namespace

/// The last block, where masks bite, and then the first and others at even
/// distances.
static SmallVector<Grid> chooseBlocks(const Grid &grid) {
  constexpr int64_t mostBlocks = 16;
  int64_t total = grid[0] * grid[1] * grid[2];
  int64_t count = std::min(total, mostBlocks);
  // Were the distance a multiple of the width, all would be in one column.
  int64_t distance = total / count;
  distance -= distance > 1 && distance % grid[0] == 0 ? 1 : 0;
  SmallVector<Grid> blocks;
  for (int64_t i : llvm::seq(count)) {
    int64_t number = i == 0 ? total - 1 : (i - 1) * distance;
    blocks.push_back({number % grid[0], number / grid[0] % grid[1],
                      number / grid[0] / grid[1]});
  }
  return blocks;
}

static Status runBlocks(Analyses &analyses, Launch &launch) {
  Findings findings(launch.kernel.getName(),
                    isScheduled(launch.kernel) ? "scheduled" : "checked");
  analyses.values.beginLaunch();
  constexpr int64_t elementsPerLaunch = 1 << 24;
  SmallVector<Grid> blocks = chooseBlocks(launch.grid);
  std::deque<std::unique_ptr<BlockAuditor>> waiting;
  for (const Grid &block : blocks)
    waiting.push_back(std::make_unique<BlockAuditor>(
        analyses, launch, block, elementsPerLaunch / int64_t(blocks.size()),
        findings));
  for (; !waiting.empty(); waiting.pop_front()) {
    Interpreter &interpreter = waiting.front()->interpreter;
    Interpreter::Outcome outcome = interpreter.run();
    if (outcome == Interpreter::Outcome::Polling)
      waiting.push_back(std::move(waiting.front()));
    if (outcome == Interpreter::Outcome::Unsupported)
      return makeError(
          ErrorKind::Input,
          "the audit cannot run this " +
              interpreter.getCurrent()->getName().getStringRef().str(),
          getSourceLocation(interpreter.getCurrent()->getLoc()), "unsupported");
  }
  return findings.take();
}

struct Audit::Subject {
  Subject(OwningOpRef<ModuleOp> module, FuncOp kernel)
      : module(std::move(module)), kernel(kernel), analyses(kernel) {}

  OwningOpRef<ModuleOp> module;
  FuncOp kernel;
  Analyses analyses;
};

Audit::Audit(const kernelopt::KernelDescription &kernel)
    : description(kernel), context(createContext()) {}

Audit::~Audit() = default;

kernelopt::Result<std::unique_ptr<Audit>>
Audit::load(ModuleOp lowered, const kernelopt::KernelDescription &kernel) {
  auto stages = lowered->getAttrOfType<ArrayAttr>(auditAttrName);
  if (!stages)
    return nullptr;
  std::unique_ptr<Audit> audit(new Audit(kernel));
  for (Attribute stage : stages) {
    auto bytes = dyn_cast<StringAttr>(stage);
    OwningOpRef<ModuleOp> module =
        bytes ? readLowered(bytes, *audit->context) : nullptr;
    FuncOp function =
        module ? module->lookupSymbol<FuncOp>(kernel.name) : FuncOp();
    if (!function || function.getNumArguments() != kernel.arguments.size())
      return makeError(ErrorKind::Input,
                       "the code has no IR of '" + kernel.name + "' to audit");
    audit->subjects.push_back(
        std::make_unique<Subject>(std::move(module), function));
  }
  return audit;
}

Status Audit::run(const Grid &grid, std::span<const uint64_t> parameters) {
  std::scoped_lock lock(mutex);
  Status verdict;
  Status survived = runIsolated([&] {
    for (const std::unique_ptr<Subject> &subject : subjects) {
      Launch launch(subject->kernel, description, grid, parameters);
      verdict = runBlocks(subject->analyses, launch);
      if (verdict.failed())
        return;
    }
  });
  return survived.failed() ? std::move(survived) : std::move(verdict);
}
