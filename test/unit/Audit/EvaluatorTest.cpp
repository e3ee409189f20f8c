//===- EvaluatorTest.cpp - False claims about variables -------------------===//
//
// No edit of the IR makes the prover believe these, so the terms are made up.
//
//===----------------------------------------------------------------------===//

#include "Evaluator.h"
#include "kernel/Driver/Pipelines.h"

#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;
using Quantity = Symbol::Quantity;

namespace {
/// Runs a kernel in which the inputs are 30, 50, 10 and 20.
class EvaluatorTest : public testing::Test, Observer {
protected:
  EvaluatorTest() { run.run(); }

  Term makeVariable(unsigned op, Quantity quantity, const Interval &range,
                    int64_t divisor = 1) {
    Value value = std::next(kernel.front().begin(), op)->getResult(0);
    return terms.variable({.value = value, .detail = quantity}, range,
                          {.divisor = Int(divisor)});
  }
  int64_t evaluate(Term term) {
    evaluator.moveTo(kernel.getLoc());
    return int64_t(evaluator.evaluate(term).value);
  }
  std::string takeFindings() {
    kernelopt::Status status = findings.take();
    return status.failed() ? status.getError().message : "";
  }
  void expectFinding(StringRef text) {
    std::string found = takeFindings();
    EXPECT_TRUE(StringRef(found).contains(text)) << found;
  }

  static constexpr unsigned maximum = 1, sum = 2;

private:
  void define(Value) override {}
  void access(AccessOp, const Places &) override {}
  void enter(scf::ForOp, const APInt &) override {}

  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(R"(
    kernel.func @collectives() {
      %x = arith.constant dense<[30, 50, 10, 20]> : tensor<4xi32>
      %maximum = kernel.reduce max %x axis 0 : tensor<4xi32> -> i32
      %sum = kernel.reduce add %x axis 0 : tensor<4xi32> -> i32
      kernel.return
    })",
                                                             context.get());
  FuncOp kernel = *module->getOps<FuncOp>().begin();
  TermBuilder terms;
  SymbolicValues values{kernel, terms};
  Launch launch{kernel, {}, {1, 1, 1}, {}};
  Interpreter run{launch, {0, 0, 0}, *this, 1000};
  Findings findings{"collectives", "checked"};
  Evaluator evaluator{values, run, findings};
};
} // namespace

TEST_F(EvaluatorTest, AHiddenVariableIsWhatItsSymbolSays) {
  Interval any = Interval::of(0, 200);
  EXPECT_EQ(evaluate(makeVariable(maximum, Quantity::PickedPosition, any)), 1);
  EXPECT_EQ(evaluate(makeVariable(sum, Quantity::LeastPosition, any)), 2);
  EXPECT_EQ(evaluate(makeVariable(sum, Quantity::GreatestInput, any)), 50);
  EXPECT_EQ(evaluate(makeVariable(sum, Quantity::ExactSum, any, 10)), 110);
  EXPECT_EQ(takeFindings(), "");
}

TEST_F(EvaluatorTest, APositionTakenForAValue) {
  evaluate(
      makeVariable(maximum, Quantity::PickedPosition, Interval::of(10, 50)));
  expectFinding("is from 10 to 50, but it is 1");
}

TEST_F(EvaluatorTest, ASumTakenForOneOfItsInputs) {
  evaluate(makeVariable(sum, Quantity::PickedPosition, Interval::of(0, 3)));
  expectFinding("picks one of its inputs, but none is the 110");
}

TEST_F(EvaluatorTest, AFalseDivisor) {
  evaluate(makeVariable(sum, Quantity::Value, Interval::of(0, 200), 4));
  expectFinding("is a multiple of 4, but it is 110");
}
