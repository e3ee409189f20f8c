//===- ImportTiles.cpp - Shapes, reductions, scans and matmuls ------------===//

#include "Importer.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::kernel;

/// The kind of `select(a < b, a, b)` and its like, on integers.
static std::optional<CombineKind> findSelectKind(arith::SelectOp select) {
  using enum arith::CmpIPredicate;
  auto test = select.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test)
    return std::nullopt;
  arith::CmpIPredicate predicate = test.getPredicate();
  if (llvm::equal(test.getOperands(),
                  ValueRange{select.getFalseValue(), select.getTrueValue()}))
    predicate = arith::invertPredicate(predicate);
  else if (!llvm::equal(test.getOperands(), select.getOperands().drop_front()))
    return std::nullopt;
  switch (predicate) {
  case sgt:
  case sge:
    return CombineKind::Max;
  case slt:
  case sle:
    return CombineKind::Min;
  case ugt:
  case uge:
    return CombineKind::UMax;
  case ult:
  case ule:
    return CombineKind::UMin;
  default:
    return std::nullopt;
  }
}

/// The built-in kind that a combiner spells out, if any.
static std::optional<CombineKind> findKind(Block &combiner) {
  Operation *end = combiner.getTerminator();
  Operation *op =
      end->getNumOperands() == 1 ? end->getOperand(0).getDefiningOp() : nullptr;
  if (!op || combiner.getNumArguments() != 2 || op->getNumOperands() < 2 ||
      !llvm::all_of(combiner, [](Operation &each) { return isPure(&each); }))
    return std::nullopt;
  OperandRange operands = op->getOperands().take_back(2);
  if (!std::is_permutation(operands.begin(), operands.end(),
                           combiner.args_begin(),
                           [](Value a, Value b) { return a == b; }))
    return std::nullopt;
  using enum CombineKind;
  return TypeSwitch<Operation *, std::optional<CombineKind>>(op)
      .Case<arith::AddIOp, arith::AddFOp>([](auto) { return Add; })
      .Case<arith::MulIOp, arith::MulFOp>([](auto) { return Mul; })
      .Case<arith::MaxSIOp, arith::MaximumFOp>([](auto) { return Max; })
      .Case<arith::MinSIOp, arith::MinimumFOp>([](auto) { return Min; })
      .Case([](arith::MaxUIOp) { return UMax; })
      .Case([](arith::MinUIOp) { return UMin; })
      .Case([](arith::MaxNumFOp) { return MaxNum; })
      .Case([](arith::MinNumFOp) { return MinNum; })
      .Case([](arith::AndIOp) { return And; })
      .Case([](arith::OrIOp) { return Or; })
      .Case([](arith::XOrIOp) { return Xor; })
      .Case([](arith::SelectOp select) { return findSelectKind(select); })
      .Default(std::nullopt);
}

template <typename Op, typename Source>
static LogicalResult importCollective(Source source, Importer &importer) {
  Block &combiner = source.getBody().front();
  std::optional<CombineKind> kind = findKind(combiner);
  auto op = Op::create(importer, importer.getPartTypes(source.getResultTypes()),
                       importer.getParts(source.getInputs()),
                       kind ? CombineKindAttr::get(source.getContext(), *kind)
                            : nullptr,
                       source.getAxis());
  if constexpr (std::is_same_v<Op, ScanOp>)
    op.setReverse(source.getReverse());
  if (!kind) {
    OpBuilder::InsertionGuard guard(importer);
    Block *block = importer.createBlock(&op.getCombiner());
    for (Type type : importer.getPartTypes(combiner.getArgumentTypes()))
      block->addArgument(type, source.getLoc());
    importer.define(combiner.getArguments(), block->getArguments());
    if (failed(importer.importOps(combiner)))
      return failure();
    YieldOp::create(importer,
                    importer.getParts(combiner.getTerminator()->getOperands()));
  }
  return importer.give(op.getResults());
}

/// The region runs on whole tiles. With a `pack` of 2, it gets one tile of the
/// even elements of each input and one of the odd.
static LogicalResult importMap(tt::MapOp op, Importer &importer) {
  Block &body = op.getBody().front();
  if (!isa<tt::MapReturnOp>(body.back()))
    return op.emitOpError("must end in a 'tt.map_elementwise.return'");
  ArrayRef<int64_t> shape = getTileShape(op.getInputs().front().getType());
  int64_t pack = op.getPack();
  SmallVector<Value> inputs, outputs;
  for (Value input : importer.getParts(op.getInputs())) {
    if (pack > 1)
      input = importer.reshape(
          input, {ShapedType::getNumElements(shape) / pack, pack});
    for (int64_t i = 0; i < pack; ++i)
      inputs.push_back(pack > 1 ? importer.slice(input, 1, i) : input);
  }
  {
    llvm::SaveAndRestore scope(importer.mapped, inputs.front().getType());
    importer.define(body.getArguments(), inputs);
    if (failed(importer.importOps(body)))
      return failure();
    outputs = importer.getParts(body.back().getOperands());
  }
  SmallVector<Value> results;
  for (ArrayRef<Value> rest = outputs; !rest.empty();
       rest = rest.drop_front(pack))
    results.push_back(importer.reshape(
        pack > 1 ? importer.stack(rest.take_front(pack), 1) : rest.front(),
        shape));
  return importer.give(results);
}

static LogicalResult importDot(tt::DotOp op, Importer &importer) {
  StringRef word = op.getInputPrecision().value_or("ieee");
  std::optional<Precision> precision = symbolizePrecision(word);
  if (!precision)
    return importer.refuse("'inputPrecision = " + word + "'");
  SmallVector<Value> x = importer.getParts(op->getOperands());
  auto matmul = MatmulOp::create(importer, x[2].getType(), x[0], x[1], x[2],
                                 *precision, IntegerAttr());
  constexpr uint32_t unlimited = 1 << 30;
  if (uint32_t imprecise = op.getMaxNumImpreciseAcc().value_or(0);
      imprecise < unlimited && getElementTypeOrSelf(x[0]).isFloat(8))
    matmul.setImpreciseK(imprecise);
  return importer.give(matmul.getResult());
}

static LogicalResult importScaledDot(tt::DotScaledOp op, Importer &importer) {
  SmallVector<Value, 2> operands;
  for (auto [source, format] : {std::pair(op.getA(), op.getAElemType()),
                                std::pair(op.getB(), op.getBElemType())}) {
    FailureOr<Type> element =
        importer.lookUp<Type>("format", format,
                              {{"e2m1", importer.getI8Type()},
                               {"e4m3", importer.getType<Float8E4M3FNType>()},
                               {"e5m2", importer.getType<Float8E5M2Type>()},
                               {"bf16", importer.getBF16Type()},
                               {"fp16", importer.getF16Type()}});
    if (failed(element))
      return failure();
    operands.push_back(importer.bitcast(importer.get(source), *element));
  }
  Value c = importer.get(op.getC());
  return importer.give(
      ScaledMatmulOp::create(
          importer, c.getType(), operands[0], operands[1], c,
          importer.get(op.getAScale()), importer.get(op.getBScale()),
          !op.getLhsKPack().value_or(true), !op.getRhsKPack().value_or(true))
          .getResult());
}

static LogicalResult importSplit(tt::SplitOp op, Importer &importer) {
  Value source = importer.get(op.getSource());
  ArrayRef<int64_t> shape = getTileShape(source.getType());
  if (shape.back() != 2)
    return op.emitOpError("needs a last extent of 2");
  Value first = importer.slice(source, shape.size() - 1, 0);
  return importer.give({first, importer.slice(source, shape.size() - 1, 1)});
}

Imported mlir::kernel::importTile(Operation *op, Importer &importer) {
  auto get = [&](unsigned i) { return importer.get(op->getOperand(i)); };
  auto getType = [&] { return importer.convert(op->getResult(0).getType()); };
  auto give = [&](Value result) { return importer.give(result); };
  return TypeSwitch<Operation *, Imported>(op)
      .Case([&](tt::RangeOp range) {
        Value positions = importer.iota(range.getType());
        int64_t start = range.getStartAttr().getInt();
        return give(start ? importer.apply<arith::AddIOp>(positions, start)
                          : positions);
      })
      .Case(
          [&](tt::SplatOp) { return give(importer.spread(get(0), getType())); })
      .Case<tt::ExpandDimsOp, tt::ReshapeOp>([&](Operation *) {
        return give(importer.reshape(get(0), getTileShape(getType())));
      })
      .Case([&](tt::BroadcastOp) {
        return give(importer.broadcast(get(0), getTileShape(getType())));
      })
      .Case([&](tt::TransOp trans) {
        return give(
            TransposeOp::create(importer, getType(), get(0),
                                SmallVector<int64_t>(trans.getOrder())));
      })
      .Case([&](tt::UnsplatOp) {
        return give(importer.slice(importer.reshape(get(0), 1), 0, 0));
      })
      .Case([&](tt::CatOp) {
        return give(ConcatOp::create(importer, getType(), get(0), get(1), 0));
      })
      .Case([&](tt::JoinOp join) {
        return give(importer.stack({get(0), get(1)},
                                   join.getFirst().getType().getRank()));
      })
      .Case([&](tt::SplitOp split) { return importSplit(split, importer); })
      .Case([&](tt::GatherOp gather) {
        return give(GatherOp::create(importer, getType(), get(0), get(1),
                                     gather.getAxis(), /*guarded=*/true));
      })
      .Case([&](tt::HistogramOp histogram) {
        return give(HistogramOp::create(importer, getType(), get(0),
                                        importer.get(histogram.getMask())));
      })
      .Case([&](tt::ReduceOp reduce) {
        return importCollective<ReduceOp>(reduce, importer);
      })
      .Case([&](tt::ScanOp scan) {
        return importCollective<ScanOp>(scan, importer);
      })
      .Case([&](tt::MapOp map) { return importMap(map, importer); })
      .Case([&](tt::DotOp dot) { return importDot(dot, importer); })
      .Case([&](tt::DotScaledOp dot) { return importScaledDot(dot, importer); })
      .Default(Imported());
}
