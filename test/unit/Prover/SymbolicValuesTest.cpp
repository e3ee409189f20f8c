//===- SymbolicValuesTest.cpp - The terms of ops against concrete runs ----===//

#include "kernel/Analysis/SymbolicValues.h"
#include "Tables.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Driver/Pipelines.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <numeric>
#include <set>

using namespace mlir;
using namespace mlir::kernel;
using llvm::formatv;
using Role = Symbol::Role;
using Quantity = Symbol::Quantity;

namespace {

class SymbolicValuesTest : public testing::Test {
protected:
  OwningOpRef<ModuleOp> parse(const std::string &text) {
    return parseSourceString<ModuleOp>(text, context.get());
  }

  std::unique_ptr<MLIRContext> context = createContext();
};

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

/// Two operands, read as signed and as unsigned.
struct Operands {
  int64_t a, b, ua, ub, bits;
};

int64_t divideDown(int64_t a, int64_t b) {
  return b < 0 ? plainQuotient(-a, -b) : plainQuotient(a, b);
}

struct Rule {
  /// The op, in which {0} is the operands' type, and which result is meant.
  const char *text;
  unsigned result;
  /// As docs/promises.md has it, before the result is wrapped.
  int64_t (*compute)(Operands);
};

#define RULE(text, result, value)                                              \
  Rule {                                                                       \
    text, result, [](Operands x) -> int64_t { return value; }                  \
  }
#define BINARY(name, value) RULE("arith." name " %a, %b : {0}", 0, value)
#define COMPARE(name, value) BINARY("cmpi " name ",", value)
const Rule rules[] = {
    BINARY("addi", x.a + x.b),
    BINARY("subi", x.a - x.b),
    BINARY("muli", (x.a * x.b)),
    BINARY("divsi", x.b ? x.a / x.b : 0),
    BINARY("remsi", x.b ? x.a % x.b : x.a),
    BINARY("floordivsi", divideDown(x.a, x.b)),
    BINARY("ceildivsi", -divideDown(-x.a, x.b)),
    BINARY("divui", x.ub ? x.ua / x.ub : 0),
    BINARY("remui", x.ub ? x.ua % x.ub : x.ua),
    BINARY("ceildivui", x.ub ? (x.ua + x.ub - 1) / x.ub : 0),
    BINARY("shli", x.ub < x.bits ? x.ua << x.ub : 0),
    BINARY("shrsi", x.a >> std::min(x.ub, x.bits)),
    BINARY("shrui", x.ua >> std::min(x.ub, x.bits)),
    BINARY("andi", (x.a & x.b)),
    BINARY("ori", x.a | x.b),
    BINARY("xori", x.a ^ x.b),
    BINARY("minsi", std::min(x.a, x.b)),
    BINARY("maxsi", std::max(x.a, x.b)),
    BINARY("minui", std::min(x.ua, x.ub)),
    BINARY("maxui", std::max(x.ua, x.ub)),
    COMPARE("eq", x.a == x.b),
    COMPARE("ne", x.a != x.b),
    COMPARE("slt", x.a < x.b),
    COMPARE("sle", x.a <= x.b),
    COMPARE("sgt", x.a > x.b),
    COMPARE("sge", x.a >= x.b),
    COMPARE("ult", x.ua < x.ub),
    COMPARE("ule", x.ua <= x.ub),
    COMPARE("ugt", x.ua > x.ub),
    COMPARE("uge", x.ua >= x.ub),
    RULE("arith.addui_extended %a, %b : {0}, i1", 0, x.a + x.b),
    RULE("arith.addui_extended %a, %b : {0}, i1", 1, (x.ua + x.ub) >> x.bits),
    RULE("arith.mului_extended %a, %b : {0}", 0, (x.a * x.b)),
    RULE("arith.mului_extended %a, %b : {0}", 1, (x.ua * x.ub) >> x.bits),
    RULE("arith.mulsi_extended %a, %b : {0}", 0, (x.a * x.b)),
    RULE("arith.mulsi_extended %a, %b : {0}", 1, (x.a * x.b) >> x.bits),
    RULE("arith.select %odd, %a, %b : {0}", 0, x.a % 2 ? x.a : x.b),
    RULE("arith.extsi %a : {0} to i16", 0, x.a),
    RULE("arith.extui %a : {0} to i16", 0, x.ua),
    RULE("arith.trunci %wide : i16 to {0}", 0, (x.a * x.b)),
    RULE("arith.bitcast %a : {0} to {0}", 0, x.a),
    RULE("math.absi %a : {0}", 0, std::abs(x.a)),
    RULE("math.ctlz %a : {0}", 0, x.bits - std::bit_width(uint64_t(x.ua))),
    RULE("math.cttz %a : {0}", 0,
         x.a ? std::countr_zero(uint64_t(x.a)) : x.bits),
    RULE("math.ctpop %a : {0}", 0, std::popcount(uint64_t(x.ua))),
};

/// Holds `op` to its rule for all pairs of operands from the two ranges.
void checkRule(const Rule &rule, Operation *op, int64_t bits,
               std::pair<int64_t, int64_t> first,
               std::pair<int64_t, int64_t> second) {
  SCOPED_TRACE(formatv("{0} at i{1}", rule.text, bits).str());
  OpResult result = op->getResult(rule.result);
  int64_t width = result.getType().getIntOrFloatBitWidth();
  Table left, right, expected;
  for (int64_t a = first.first; a <= first.second; ++a) {
    for (int64_t b = second.first; b <= second.second; ++b) {
      int64_t all = (1 << bits) - 1;
      int64_t value = rule.compute({a, b, a & all, b & all, bits});
      left.push_back(a);
      right.push_back(b);
      expected.push_back(width == 1 ? value & 1 : plainWrap(value, width));
    }
  }
  TermBuilder terms;
  Tables tables(expected.size());
  auto define = [&](unsigned axis, const Table &values) {
    Term term = terms.variable(
        {.role = Role::GridSize, .detail = Symbol::Dimension{axis}},
        Interval::of(values.front(), values.back()), {});
    tables.define(term, values);
    return term;
  };
  Term a = define(0, left), b = define(1, right);
  Term arguments[] = {bits == 1 ? ~isZero(a) : a, bits == 1 ? ~isZero(b) : b,
                      ~isZero(remainder(a, Int(2))), a * b};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return arguments[cast<BlockArgument>(operand).getArgNumber()];
  });
  // A count of bits is the result, wherever that is within its range.
  tables.interpret = [&](Term count) {
    Table values = expected;
    for (int64_t &value : values)
      value = std::min(value, int64_t(count->range.high));
    return values;
  };
  Term term = computeElementwise(result, operands, [&](const Interval &range) {
    return terms.variable({}, range, {});
  });
  ASSERT_TRUE(term);
  EXPECT_TRUE(tables.agree(term, expected));
}

TEST_F(SymbolicValuesTest, ElementwiseOpsAreTotal) {
  Random random(0);
  // A narrow range, or a constant, takes the rules' short cuts.
  auto drawRange = [&] {
    int64_t low = random.among<int64_t>(
        {-128, -3, -1, 0, 0, 1, 7, 8, 120, random.between(-128, 127)});
    return std::pair(
        low, std::min<int64_t>(127, low + random.among({0, 0, 1, 9, 20})));
  };
  for (const Rule &rule : rules) {
    for (int64_t bits : {1, 8}) {
      std::string type = "i" + std::to_string(bits);
      OwningOpRef<ModuleOp> module =
          parse(formatv("func.func @f(%a: {0}, %b: {0}, %odd: i1, %wide: i16) "
                        "{{\n{1}\nreturn }",
                        type, formatv(rule.text, type)));
      ASSERT_TRUE(module) << rule.text;
      Operation *op = &module->getBody()->front().getRegion(0).front().front();
      std::pair<int64_t, int64_t> whole = {-(1 << (bits - 1)),
                                           (1 << (bits - 1)) - 1};
      checkRule(rule, op, bits, whole, whole);
      for (unsigned i = 0; bits == 8 && i < 60 && !HasFailure(); ++i) {
        auto first = drawRange();
        checkRule(rule, op, bits, first, drawRange());
      }
    }
  }
}

TEST_F(SymbolicValuesTest, ALongChainOfWrapsIsFlattened) {
  OwningOpRef<ModuleOp> module =
      parse("func.func @f(%a: i8) { arith.addi %a, %a : i8 return }");
  ASSERT_TRUE(module);
  OpResult sum =
      module->getBody()->front().getRegion(0).front().front().getResult(0);
  Statistics reached;
  for (unsigned seed = 0; seed < 40; ++seed) {
    RandomTerms random(seed);
    Sample total = random.getConstant(0);
    for (unsigned i = 0; i < 12; ++i) {
      Sample part = random.drawInteger(1);
      int64_t scale = random.between(-128, 127);
      total.term =
          computeElementwise(sum, {total.term * scale, part.term}, nullptr);
      for (auto [value, amount] : llvm::zip(total.values, part.values))
        value = plainWrap(value * scale + amount, 8);
      ASSERT_TRUE(random.tables.agree(total.term, total.values));
    }
  }
  EXPECT_GT(reached.get(budgets::nestedWraps), 0U);
}

//===----------------------------------------------------------------------===//
// Reductions and scans
//===----------------------------------------------------------------------===//

struct Combiner {
  const char *kind, *op;
  int64_t identity;
  int64_t (*combine)(int64_t, int64_t);
};

#define COMBINER(kind, op, identity, value)                                    \
  Combiner {                                                                   \
    kind, op, identity, [](int64_t a, int64_t b) -> int64_t { return value; }  \
  }
const Combiner combiners[] = {
    COMBINER("add", "addi", 0, a + b),
    COMBINER("max", "maxsi", -128, std::max(a, b)),
    COMBINER("min", "minsi", 127, std::min(a, b)),
    COMBINER("umax", "maxui", 0, std::max(a & 255, b & 255)),
    COMBINER("umin", "minui", -1, std::min(a & 255, b & 255)),
    COMBINER("mul", "muli", 1, (a * b)),
    COMBINER("and", "andi", -1, (a & b)),
    COMBINER("or", "ori", 0, a | b),
    COMBINER("xor", "xori", 0, a ^ b),
};

/// Writes a kernel on tiles of 4x4 bytes, one op on each line, and runs it on
/// random memory as it goes.
class TileProgram : Random {
public:
  explicit TileProgram(unsigned seed) : Random(seed) {
    Table memory(16);
    int64_t most = among({3, 20, 127});
    for (int64_t &value : memory)
      value = between(-most - 1, most);
    write("kernel.iota : tensor<16xi32>", {});
    write("kernel.global_ptr %in[%0] : memref<16xi8>[tensor<16xi32>]", {});
    write("kernel.load %1 : tensor<16x!kernel.ptr<i8, global>>", {memory});
    tiles = {
        write("kernel.reshape %2 : tensor<16xi8> -> tensor<4x4xi8>", {memory})};
    for (unsigned i = 0; i < 6; ++i)
      tiles.push_back(between(0, 1) ? writeCollective() : writeElementwise());
  }

  std::string getText() const {
    return "kernel.func @f(%in: memref<16xi8>) {\n" + text + "kernel.return }";
  }
  const Table &getValues(Value value) const { return getLine(value).values; }

  /// What `symbol` says that it stands for, at one element.
  int64_t interpret(const Symbol &symbol, int64_t element) const {
    const Line &line = getLine(symbol.value);
    auto quantity = std::get<Quantity>(symbol.detail);
    if (quantity == Quantity::Value)
      return line.values.at(element);
    const Table &inputs = line.inputs.at(element);
    switch (quantity) {
    case Quantity::PickedPosition:
      return llvm::find(inputs, line.values[element]) - inputs.begin();
    case Quantity::LeastInput:
      return *llvm::min_element(inputs);
    case Quantity::LeastPosition:
      return llvm::min_element(inputs) - inputs.begin();
    case Quantity::GreatestInput:
      return *llvm::max_element(inputs);
    case Quantity::GreatestPosition:
      return llvm::max_element(inputs) - inputs.begin();
    default:
      return line.sums[element];
    }
  }

private:
  struct Line {
    Table values;
    /// For each element of a collective: all inputs along its axis, and the sum
    /// of those that it takes in, but for a scan's own.
    std::vector<Table> inputs = {};
    Table sums = {};
  };

  const Line &getLine(Value value) const {
    return lines[cast<FileLineColLoc>(value.getLoc()).getLine() - 2];
  }
  size_t write(const std::string &op, Line line) {
    text += formatv("%{0} = {1}\n", lines.size(), op);
    lines.push_back(std::move(line));
    return lines.size() - 1;
  }
  /// Mostly the latest, so that ops nest deeply.
  size_t drawTile() {
    return between(0, 2) ? tiles.back()
                         : tiles[between(0, int64_t(tiles.size()) - 1)];
  }

  size_t writeConstant() {
    int64_t start = among({0, 1, 3, 6, 7, -4}), slope = among({0, 0, 1, -2});
    bool isRough = between(0, 5) == 0;
    Table values(16);
    SmallVector<std::string> rows;
    for (int64_t i = 0; i < 16; ++i) {
      values[i] = isRough ? between(-9, 9) : start + slope * i;
      if (i % 4 == 3)
        rows.push_back(
            formatv("[{0}]", llvm::make_range(&values[i - 3], &values[i] + 1)));
    }
    return write("arith.constant dense<[" + llvm::join(rows, ", ") +
                     "]> : tensor<4x4xi8>",
                 {values});
  }

  size_t writeElementwise() {
    size_t a = drawTile(), b = between(0, 2) ? writeConstant() : drawTile();
    Table x = lines[a].values, y = lines[b].values, values(16);
    int64_t choice = between(0, 5);
    if (choice == 0) {
      for (size_t i = 0; i < 16; ++i)
        values[i] = x[i % 4 * 4 + i / 4];
      return write(
          formatv(
              "kernel.transpose %{0} [1, 0] : tensor<4x4xi8> -> tensor<4x4xi8>",
              a),
          {values});
    }
    if (choice < 3) {
      size_t other = writeConstant();
      Table less(16);
      for (size_t i = 0; i < 16; ++i) {
        less[i] = x[i] < y[i];
        values[i] = less[i] ? x[i] : lines[other].values[i];
      }
      size_t test = write(
          formatv("arith.cmpi slt, %{0}, %{1} : tensor<4x4xi8>", a, b), {less});
      return write(
          formatv(
              "arith.select %{0}, %{1}, %{2} : tensor<4x4xi1>, tensor<4x4xi8>",
              test, a, other),
          {values});
    }
    const Combiner &combiner = combiners[among<int64_t>({0, 6, between(0, 8)})];
    for (size_t i = 0; i < 16; ++i)
      values[i] = plainWrap(combiner.combine(x[i], y[i]), 8);
    return write(
        formatv("arith.{0} %{1}, %{2} : tensor<4x4xi8>", combiner.op, a, b),
        {values});
  }

  size_t writeCollective() {
    size_t input = drawTile();
    const Combiner &combiner =
        combiners[among<int64_t>({0, between(1, 4), between(0, 8)})];
    int64_t axis = between(0, 1);
    bool isScan = between(0, 1), hasRegion = between(0, 3) == 0;
    bool reverse = isScan && between(0, 1),
         exclusive = isScan && !hasRegion && between(0, 1);
    Line line;
    for (int64_t element = 0; element < (isScan ? 16 : 4); ++element) {
      int64_t across = !isScan ? element : axis ? element / 4 : element % 4;
      int64_t own = axis ? element % 4 : element / 4;
      int64_t total = combiner.identity, sum = 0;
      Table &inputs = line.inputs.emplace_back();
      for (int64_t k = 0; k < 4; ++k) {
        inputs.push_back(
            lines[input].values[axis ? across * 4 + k : k * 4 + across]);
        bool isBefore = !isScan || (reverse ? k > own : k < own);
        sum += isBefore ? inputs[k] : 0;
        if (isBefore || (k == own && !exclusive))
          total = plainWrap(combiner.combine(total, inputs[k]), 8);
      }
      line.values.push_back(total);
      line.sums.push_back(sum);
    }

    std::string op =
        formatv("kernel.{0} {1} %{2} axis {3} ", isScan ? "scan" : "reduce",
                hasRegion ? "" : combiner.kind, input, axis);
    if (exclusive || reverse)
      op += !reverse    ? "{exclusive}"
            : exclusive ? "{exclusive, reverse}"
                        : "{reverse}";
    op += isScan ? " : tensor<4x4xi8>" : " : tensor<4x4xi8> -> tensor<4xi8>";
    if (hasRegion)
      op += formatv(" {{ ^bb0(%a: i8, %b: i8): %c = arith.{0} %a, %b : i8 "
                    "kernel.yield %c : i8 }",
                    combiner.op);
    size_t result = write(op, line);
    if (isScan)
      return result;
    bool isColumn = between(0, 1);
    const char *type = isColumn ? "tensor<4x1xi8>" : "tensor<1x4xi8>";
    size_t kept = write(
        formatv("kernel.reshape %{0} : tensor<4xi8> -> {1}", result, type),
        {line.values});
    Table values(16);
    for (size_t i = 0; i < 16; ++i)
      values[i] = line.values[isColumn ? i / 4 : i % 4];
    return write(
        formatv("kernel.broadcast %{0} : {1} -> tensor<4x4xi8>", kept, type),
        {values});
  }

  std::string text;
  std::vector<Line> lines;
  SmallVector<size_t> tiles;
};

/// A variable gets its value from its symbol and its element alone, just as the
/// solver assumes. So a symbol that is used for two things fails here.
TEST_F(SymbolicValuesTest, CollectivesAgreeWithConcreteTiles) {
  std::set<Quantity> seen;
  for (unsigned seed = 0; seed < 600 && !HasFailure(); ++seed) {
    TileProgram program(seed);
    SCOPED_TRACE(program.getText());
    OwningOpRef<ModuleOp> module = parse(program.getText());
    ASSERT_TRUE(module);
    FuncOp kernel = *module->getOps<FuncOp>().begin();
    TermBuilder terms;
    SymbolicValues values(kernel, terms);
    Tables tables(16);
    tables.interpret = [&](Term variable) {
      Table table(16);
      if (const auto *digit =
              std::get_if<Symbol::Digit>(&variable->symbol.detail)) {
        for (int64_t element = 0; element < 16; ++element)
          table[element] = (element >> digit->low) % (1 << digit->bits);
        return table;
      }
      seen.insert(std::get<Quantity>(variable->symbol.detail));
      for (auto [value, element] :
           llvm::zip(table, tables.get(variable->operands[0])))
        value = program.interpret(variable->symbol, element);
      return table;
    };
    for (Operation &op : kernel.getBody().front().without_terminator()) {
      Value tile = op.getResult(0);
      if (program.getValues(tile).size() == 16)
        ASSERT_TRUE(
            tables.agree(values.get(tile, values.getAnyElement(tile.getType())),
                         program.getValues(tile)));
    }
  }
  EXPECT_EQ(seen.size(), 7U);
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

TEST_F(SymbolicValuesTest, LoopsAgreeWithConcreteRuns) {
  Random random(0);
  for (unsigned seed = 0; seed < 400 && !HasFailure(); ++seed) {
    bool isUnsigned = seed % 2;
    // The start, the end, the step, and an amount; each may be a constant.
    Table numbers = {random.between(-128, 127), random.between(-128, 127),
                     random.among({1, 2, 3, 16, 100}),
                     random.between(-128, 127)};
    std::string text = "kernel.func @f(%p0: i8, %p1: i8, %p2: i8, %p3: i8) {\n";
    for (auto [i, number] : llvm::enumerate(numbers))
      text +=
          random.between(0, 1)
              ? formatv("%n{0} = arith.constant {1} : i8\n", i, number).str()
              : formatv("%n{0} = arith.bitcast %p{0} : i8 to i8\n", i).str();
    text +=
        std::string("%r:3 = scf.for ") + (isUnsigned ? "unsigned" : "") + R"(
        %i = %n0 to %n1 step %n2 iter_args(%sum = %n1, %x = %n0, %y = %n3) -> (i8, i8, i8) : i8 {
          %next = arith.subi %sum, %n3 : i8
          scf.yield %next, %y, %x : i8, i8, i8
        }
        kernel.return })";
    SCOPED_TRACE(text);
    OwningOpRef<ModuleOp> module = parse(text);
    ASSERT_TRUE(module);
    FuncOp kernel = *module->getOps<FuncOp>().begin();
    scf::ForOp loop = *kernel.getOps<scf::ForOp>().begin();
    TermBuilder terms;
    SymbolicValues values(kernel, terms);

    int64_t trips = 0;
    auto check = [&](ValueRange actual, const Table &expected) {
      Tables point(1);
      point.interpret = [&](Term variable) {
        if (variable->symbol.role == Role::Argument)
          return Table{numbers[cast<BlockArgument>(variable->symbol.value)
                                   .getArgNumber()]};
        EXPECT_LE(trips, point.get(variable->limit)[0]);
        return Table{trips};
      };
      for (auto [value, number] : llvm::zip_equal(actual, expected))
        EXPECT_TRUE(point.agree(values.get(value), {plainWrap(number, 8)}));
    };
    int64_t mask = isUnsigned ? 255 : -1;
    int64_t sum = numbers[1], x = numbers[0], y = numbers[3];
    for (int64_t i = numbers[0] & mask; i < (numbers[1] & mask);
         i += numbers[2], ++trips) {
      check(loop.getBody()->getArguments(), {i, sum, x, y});
      sum -= numbers[3];
      std::swap(x, y);
    }
    check(loop.getResults(), {sum, x, y});
  }
}

} // namespace
