//===- EffectsTest.cpp - No op's effects or regions are left unknown ------===//

#include "kernel/Dialect/Effects.h"
#include "kernel/Dialect/Control.h"
#include "kernel/Input/Context.h"

#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::kernel;

namespace {
class Effects : public testing::Test {
protected:
  Effects() { context->loadAllAvailableDialects(); }

  /// The first op called `name` in a function with this body.
  Operation *parse(StringRef body, StringRef name) {
    module = parseSourceString<ModuleOp>(
        ("func.func @f(%c: i1, %n: index) {" + body + " return }").str(),
        context.get());
    Operation *found = nullptr;
    module->walk<WalkOrder::PreOrder>([&](Operation *op) {
      found = !found && op->getName().getStringRef() == name ? op : found;
    });
    return found;
  }

  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module;
};
} // namespace

TEST_F(Effects, EveryOpIsPureOrAllocatesOrDeclaresThem) {
  SmallVector<RegisteredOperationName> names(
      context->getRegisteredOperations());
  llvm::erase_if(names, [](RegisteredOperationName name) {
    return !isa<KernelDialect, SchedDialect>(name.getDialect());
  });
  ASSERT_GT(names.size(), 40U);
  for (RegisteredOperationName name : names)
    EXPECT_TRUE(name.hasInterface<EffectfulOp>() ||
                name.hasTrait<OpTrait::AlwaysSpeculatableImplTrait>() ||
                llvm::is_contained({"func", "local_alloc", "workspace"},
                                   name.stripDialect()))
        << name.getStringRef().str() << " needs Pure or Kernel_Effects";
}

TEST_F(Effects, AnUndeclaredWriteIsNotKnown) {
  StringRef body = "%m = memref.alloca() : memref<index> "
                   "memref.store %n, %m[] : memref<index>";
  EXPECT_FALSE(hasKnownEffects(parse(body, "memref.store")));
  EXPECT_TRUE(hasKnownEffects(parse(body, "memref.alloca")));
}

TEST_F(Effects, BranchesAndLoopsAreToldByTheirInterface) {
  Control branch = Control::of(parse("scf.if %c {}", "scf.if"));
  EXPECT_TRUE(branch.isBranch() && branch.mayBeSkipped);
  Control cases =
      Control::of(parse("scf.index_switch %n case 0 { scf.yield } default {}",
                        "scf.index_switch"));
  EXPECT_TRUE(cases.isBranch() && !cases.mayBeSkipped);
  EXPECT_EQ(cases.regions.size(), 2U);

  Operation *loop =
      parse("scf.while : () -> () { scf.condition(%c) } do { scf.yield }",
            "scf.while");
  EXPECT_TRUE(Control::of(loop).isLoop() && !Control::of(loop).mayBeSkipped);
  EXPECT_EQ(getSuccessors(&loop->getRegion(0).front().back()).size(), 2U);
  EXPECT_TRUE(getSuccessors(&loop->getRegion(1).front().back())[0].goesRound);
}

TEST_F(Effects, AnUnknownRegionIsRefused) {
  context->allowUnregisteredDialects();
  EXPECT_FALSE(Control::find(
      parse(R"("other.op"() ({ "other.end"() : () -> () }) : () -> ())",
            "other.op")));
  EXPECT_FALSE(
      Control::find(parse("scf.execute_region { scf.yield ^bb1: scf.yield }",
                          "scf.execute_region")));
}
