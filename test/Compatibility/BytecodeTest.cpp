//===- BytecodeTest.cpp - Upgrades, on a dialect with a history -----------===//

#include "Bytecode.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

using namespace mlir;
using mlir::kernel::VersionedBytecode;

static std::vector<int> upgradesRun;

template <int from>
static LogicalResult upgrade(Operation *) {
  upgradesRun.push_back(from);
  return success();
}

namespace {
template <size_t version>
struct ToyDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ToyDialect)
  static StringRef getDialectNamespace() { return "toy"; }

  explicit ToyDialect(MLIRContext *context)
      : Dialect("toy", context, TypeID::get<ToyDialect>()) {
    allowUnknownOperations();
    std::vector<VersionedBytecode::Upgrade> upgrades = {upgrade<1>, upgrade<2>};
    upgrades.resize(version - 1);
    addInterface<VersionedBytecode>(upgrades);
  }
};
} // namespace

/// The versions that the reader upgraded from, or nothing if it refused.
template <size_t writerVersion, size_t readerVersion>
static std::optional<std::vector<int>> writeAndRead() {
  MLIRContext writer(MLIRContext::Threading::DISABLED),
      reader(MLIRContext::Threading::DISABLED);
  writer.loadDialect<ToyDialect<writerVersion>>();
  reader.loadDialect<ToyDialect<readerVersion>>();
  reader.getDiagEngine().registerHandler([](Diagnostic &) {});
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  EXPECT_TRUE(succeeded(writeBytecodeToFile(
      *parseSourceString<ModuleOp>(R"("toy.op"() : () -> ())", &writer),
      stream)));
  upgradesRun.clear();
  if (!parseSourceString<ModuleOp>(bytes, &reader))
    return std::nullopt;
  return upgradesRun;
}

TEST(Bytecode, AnOlderVersionGoesThroughEachLaterUpgrade) {
  EXPECT_EQ((writeAndRead<1, 3>()), (std::vector{1, 2}));
  EXPECT_EQ((writeAndRead<2, 3>()), std::vector{2});
  EXPECT_EQ((writeAndRead<3, 3>()), std::vector<int>());
}

TEST(Bytecode, ANewerVersionIsRefused) {
  EXPECT_EQ((writeAndRead<3, 2>()), std::nullopt);
}
