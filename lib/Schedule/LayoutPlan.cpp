//===- LayoutPlan.cpp - Choosing a layout for each op ---------------------===//
//
// Take a kernel of four warps that divides each row of a tile by its sum:
//
//   %x    = load in[%row, %column]      32 x 128 floats, rows contiguous
//   %sum  = reduce add %x axis 1        32
//   %wide = broadcast %sum              32 x 128
//   %y    = divf %x, %wide
//   store out[%row, %column], %y
//
// 1. `add` gives a node to each bound tile and to each op that reads one. %row
//    and %column come from iotas, so they are free and get none. %wide is free
//    too, but remembers its source, %sum.
// 2. An op joins the nodes of the tiles that it needs in one layout. That
//    leaves two groups: {load, %x, reduce, divf, %y, store} and {%sum}.
// 3. A link ties two groups whose layouts should be projections of each other.
//    The reduce makes one, and the divf another through %wide.
// 4. The groups choose in turn, the larger first. Its candidates are those that
//    coalesce its accesses, such as four adjacent floats to a lane and a row to
//    a warp, and the plain ones of `getCandidates`. Each is priced by its
//    registers, the sectors that its accesses touch and the shuffles of its
//    reduce, and the cheapest wins.
// 5. {%sum} is offered that layout with the column bits dropped, in which all
//    lanes of a warp hold copies of its rows' sums. Both links then cost
//    nothing, so it wins, and the kernel has no conversion.
//
// Had the store been to out[%column, %row], the two accesses would want
// different layouts. `chooseForAccess` lets one of them leave the group's, if a
// conversion is cheaper than the wasted sectors.
//
// A matmul adds anchors: layouts that the tensor cores dictate. Groups with
// anchors choose first. No choice is ever revisited, and every cost is weighted
// by a guess at how often its op runs.
//
//===----------------------------------------------------------------------===//

#include "LayoutPlan.h"

#include "AccessGuards.h"
#include "LayoutCosts.h"
#include "MatmulLayouts.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Forms.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/Support/DebugLog.h"
#include "llvm/Support/Format.h"

#include <bit>

#define DEBUG_TYPE "layouts"

using namespace mlir;
using namespace mlir::kernel;

static unsigned getTileBits(Value tile) {
  return llvm::Log2_64(getElementCount(tile.getType()));
}

namespace {
/// A bound tile that some other tile is computed from, without moving data.
struct Source {
  unsigned node;
  LinearMap elements;
  bool isReduced;
  bool operator==(const Source &other) const = default;
};

/// Nothing moves if the layout of `narrow` is that of `wide`, projected.
struct Link {
  unsigned wide, narrow;
  LinearMap elements;
  Cost weight;
};

struct Access {
  AccessCosts costs;
  unsigned node;
  /// The bound tiles that it reads and makes.
  unsigned conversions;
  Cost weight;
  /// Whether another access has the same elements at the same places.
  bool sharesPattern = false;
};

/// A tile of this node must be in this layout, or be converted.
struct Anchor {
  unsigned node;
  LinearLayout layout;
  Cost weight;
};

struct Group {
  unsigned tileBits = 0;
  /// How often its ops run.
  Cost weight = 0;
  SmallVector<const Access *> accesses;
  SmallVector<const Anchor *> anchors;
  SmallVector<const Link *> links;
  SmallVector<std::pair<Operation *, Cost>> collectives;
  std::optional<LinearLayout> layout;
};

class Planner {
public:
  explicit Planner(FuncOp kernel)
      : kernel(kernel), warpBits(llvm::Log2_64(kernel.getNumWarps())),
        values(kernel, terms) {}
  FailureOr<LayoutPlan> run();

private:
  unsigned addNode(unsigned tileBits, Cost weight);
  unsigned getNode(Value bound);
  bool isFree(Value tile) const { return sources.contains(tile); }
  bool addIfFree(Operation *op);
  void use(Value tile, unsigned node, Cost weight);
  LogicalResult add(Operation *op);
  LogicalResult addAccess(AccessOp access, unsigned node, Cost weight);
  void linkSamePattern(Access &access);
  LogicalResult addMatmul(const Matmul &matmul, Cost weight);
  void formGroups();
  const Access *findLineLoad(const Link &link, unsigned group);
  SmallVector<LinearLayout> getCandidates(unsigned group);
  std::pair<Cost, LinearLayout> chooseForAccess(const Access &access,
                                                const LinearLayout &layout);
  Cost getCost(unsigned group, const LinearLayout &layout);
  LayoutPlan finish();

  FuncOp kernel;
  unsigned warpBits;
  TermBuilder terms;
  SymbolicValues values;

  /// A node is a bound tile, or an op that reads tiles.
  llvm::IntEqClasses classes;
  SmallVector<std::pair<unsigned, Cost>> nodeSizes;
  DenseMap<Value, unsigned> tileNodes;
  DenseMap<Operation *, unsigned> opNodes;
  DenseMap<Value, SmallVector<Source, 1>> sources;
  /// The longest chain of ops that computes each free tile, since a broadcast.
  DenseMap<Value, unsigned> depths;
  std::deque<Access> accesses;
  std::deque<Link> links;
  std::deque<Anchor> anchors;
  /// The layouts that matmuls dictate.
  LayoutPlan dictated;
  /// The latest access to each buffer with each pattern of indices.
  DenseMap<std::tuple<Value, Term, unsigned>, Access *> latestByPattern;
  /// A guard takes the layout of its access, so that they share their tests.
  DenseMap<Operation *, Operation *> guardedAccesses;
  SmallVector<Operation *> collectives;
  std::vector<Group> groups;
};
} // namespace

/// How many times an op runs, at a guess.
static Cost getWeight(Operation *op) {
  Cost weight = 1;
  for (; op && weight < 1e6; op = op->getParentOp())
    weight *= op->getParentOp() && isLoop(op->getParentOp()) ? 8 : 1;
  return weight;
}

unsigned Planner::addNode(unsigned tileBits, Cost weight) {
  nodeSizes.push_back({tileBits, weight});
  classes.grow(nodeSizes.size());
  return nodeSizes.size() - 1;
}

unsigned Planner::getNode(Value bound) {
  auto [entry, isNew] = tileNodes.try_emplace(bound);
  if (isNew)
    entry->second = addNode(getTileBits(bound), 0);
  return entry->second;
}

static bool isReduced(Value tile) {
  while (auto reshape = tile.getDefiningOp<ReshapeOp>())
    tile = reshape.getOperand();
  return tile.getDefiningOp<ReduceOp>();
}

bool Planner::addIfFree(Operation *op) {
  if (!isElementwise(op) && !isa<arith::ConstantOp, IotaOp, SplatOp, ReshapeOp,
                                 TransposeOp, BroadcastOp>(op))
    return false;
  SmallVector<Source, 1> all;
  unsigned depth = 0;
  for (Value operand : op->getOperands()) {
    if (!isTile(operand.getType()))
      continue;
    if (!isFree(operand) && !isa<BroadcastOp>(op))
      return false;
    if (!isa<BroadcastOp>(op))
      depth = std::max(depth, depths.lookup(operand) + 1);
    LinearMap elements = getOperandElements(op);
    if (!isFree(operand))
      all.push_back({getNode(operand), elements, isReduced(operand)});
    for (const Source &source : sources.lookup(operand))
      if (Source next = {source.node, elements.then(source.elements),
                         source.isReduced};
          !llvm::is_contained(all, next))
        all.push_back(next);
  }
  // A tile that many reductions have changed, as in a sorting network, keeps
  // one layout for them all.
  constexpr size_t mostSources = 4;
  if (llvm::count_if(all, std::mem_fn(&Source::isReduced)) >=
      ptrdiff_t(mostSources))
    return false;
  all.truncate(std::min(all.size(), mostSources));
  // Numbers that take this long to make, as random ones do, are made once.
  constexpr unsigned deepest = 16;
  if (depth > deepest && getElementTypeOrSelf(op->getResult(0)).isFloat())
    return false;
  for (Value result : op->getResults()) {
    sources[result] = all;
    depths[result] = depth;
  }
  return true;
}

/// Records that `tile` is wanted in the layout of `node`.
void Planner::use(Value tile, unsigned node, Cost weight) {
  if (!isTile(tile.getType()))
    return;
  if (!isFree(tile))
    classes.join(node, getNode(tile));
  for (const Source &source : sources.lookup(tile))
    links.push_back({node, source.node, source.elements, weight});
}

LogicalResult Planner::addAccess(AccessOp access, unsigned node, Cost weight) {
  SmallVector<Value> tiles(getIndices(access));
  llvm::append_range(tiles, access->getOperands().drop_front());
  if (!access->use_empty())
    tiles.push_back(access->getResult(0));
  for (Value tile : tiles)
    use(tile, node, weight);
  auto bound = unsigned(llvm::count_if(tiles, [&](Value tile) {
    return isTile(tile.getType()) && !isFree(tile);
  }));
  accesses.push_back(
      {AccessCosts(access, values, warpBits), node, bound, weight});
  linkSamePattern(accesses.back());
  return accesses.back().costs.checkDemand();
}

/// Two accesses with the same elements at the same places need no barrier if
/// they have one layout, since one thread then touches each place.
void Planner::linkSamePattern(Access &access) {
  AccessOp op = access.costs.access;
  Value buffer = getBuffer(op);
  Term pattern = getVaryingPart(values.getByteOffset(
      op, getBitwiseElement(op.getPointer().getType(), values)));
  unsigned bits = getTileBits(op.getPointer());
  Access *earlier =
      std::exchange(latestByPattern[{buffer, pattern, bits}], &access);
  if (!earlier || (!writes(op) && !writes(earlier->costs.access) &&
                   !earlier->sharesPattern))
    return;
  access.sharesPattern = earlier->sharesPattern = true;
  links.push_back({access.node, earlier->node, LinearMap::identity(bits),
                   std::min(access.weight, earlier->weight)});
}

/// Whether `op` loads a swizzled tile, which suits any layout, for matmuls
/// alone.
static bool loadsMatmulOperand(Operation *op) {
  auto load = dyn_cast<LoadOp>(op);
  auto buffer =
      load ? dyn_cast<SharedType>(getBuffer(load).getType()) : nullptr;
  return buffer && !buffer.getSwizzle().empty() && !op->use_empty() &&
         llvm::all_of(op->getUses(), [](OpOperand &use) {
           return Matmul::is(use.getOwner()) && use.getOperandNumber() < 2;
         });
}

LogicalResult Planner::addMatmul(const Matmul &matmul, Cost weight) {
  Operation *op = matmul.op;
  unsigned warps = kernel.getNumWarps();
  bool isAsync = isa<AsyncDotOp>(op);
  if (isAsync ? !matmul.fitsWarpgroups(warps) : !matmul.fitsWarps())
    return report(op->getLoc(), Tag::Unsupported,
                  "this matmul needs --kernel-stage-dots first");
  LinearLayout accumulator = isAsync ? shareAmongWarpgroups(matmul, warps)
                                     : shareAmongWarps(matmul, warps);
  unsigned node = 0;
  for (OpOperand &operand : op->getOpOperands().take_front(3)) {
    Value tile = operand.get();
    if (!isTile(tile.getType()))
      continue;
    LinearLayout layout = dictated.wanted[&operand] =
        matmul.getOperandLayout(operand.getOperandNumber(), accumulator);
    if (Operation *load = tile.getDefiningOp();
        load && loadsMatmulOperand(load)) {
      dictated.made[tile] = dictated.wanted[&load->getOpOperand(0)] = layout;
      continue;
    }
    node = addNode(getTileBits(tile), weight);
    use(tile, node, weight);
    anchors.push_back({node, layout, weight});
  }
  // An accumulator in flight cannot be converted at any price.
  constexpr Cost prohibitive = 1e6;
  anchors.back().weight *= isAsync ? prohibitive : 2;
  use(op->getResult(0), node, weight);
  dictated.made[op->getResult(0)] = accumulator;
  for (Operation *user : op->getUsers())
    if (isa<DotWaitOp>(user))
      dictated.made[user->getResult(0)] =
          dictated.wanted[&user->getOpOperand(0)] = accumulator;
  return success();
}

LogicalResult Planner::add(Operation *op) {
  Cost weight = getWeight(op);
  if (Matmul::is(op))
    return addMatmul(Matmul(op), weight);
  if (loadsMatmulOperand(op))
    return success();
  if (isa<scf::SCFDialect>(op->getDialect())) {
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isTile(operand.get().getType()))
        continue;
      SmallVector<Value, 2> receivers = getReceivers(operand);
      use(operand.get(), getNode(receivers.front()), weight);
      use(receivers.back(), getNode(receivers.front()), weight);
    }
    return success();
  }
  auto access = dyn_cast<AccessOp>(op);
  if (access && !isTile(access.getPointer().getType()))
    return AccessCosts(access, values, warpBits).checkDemand();
  SmallVector<Value> tiles(op->getOperands());
  llvm::append_range(tiles, op->getResults());
  llvm::erase_if(tiles, [](Value value) { return !isTile(value.getType()); });
  if (tiles.empty() || isa<GlobalPtrOp, LocalPtrOp>(op) || addIfFree(op))
    return success();

  Operation *leader = guardedAccesses.lookup_or(op, op);
  auto [entry, isNew] = opNodes.try_emplace(leader);
  if (isNew)
    entry->second = addNode(getTileBits(tiles[0]), weight);
  unsigned node = entry->second;
  if (access)
    return addAccess(access, node, weight);
  if (isa<ReduceOp, ScanOp>(op))
    collectives.push_back(op);
  for (Value tile : tiles) {
    if (tile.getDefiningOp() == op && isa<ReduceOp, TransposeOp>(op))
      links.push_back({node, getNode(tile), getProjection(op), weight});
    else
      use(tile, node, weight);
  }
  return success();
}

void Planner::formGroups() {
  classes.compress();
  groups.resize(classes.getNumClasses());
  for (auto [node, size] : llvm::enumerate(nodeSizes)) {
    groups[classes[node]].tileBits = size.first;
    groups[classes[node]].weight += size.second;
  }
  for (const Access &access : accesses)
    groups[classes[access.node]].accesses.push_back(&access);
  for (const Anchor &anchor : anchors)
    groups[classes[anchor.node]].anchors.push_back(&anchor);
  for (const Link &link : links) {
    groups[classes[link.wide]].links.push_back(&link);
    groups[classes[link.narrow]].links.push_back(&link);
  }
  for (Operation *op : collectives)
    groups[classes[opNodes[op]]].collectives.push_back({op, getWeight(op)});
}

/// The load from scratch of a line that `link` spreads over `group`, as in a
/// matmul without the tensor cores; or null. It costs more than the arithmetic,
/// so `group` must allow for it, though it chooses first.
const Access *Planner::findLineLoad(const Link &link, unsigned group) {
  const Group &narrow = groups[classes[link.narrow]];
  if (classes[link.wide] != group || narrow.layout ||
      narrow.accesses.size() != 1)
    return nullptr;
  AccessOp load = narrow.accesses[0]->costs.access;
  auto buffer = getBuffer(load).getDefiningOp<LocalAllocOp>();
  return buffer && buffer.getScratch() ? narrow.accesses[0] : nullptr;
}

SmallVector<LinearLayout> Planner::getCandidates(unsigned number) {
  const Group &group = groups[number];
  SmallVector<LinearLayout> candidates;
  auto add = [&](const LinearLayout &layout) {
    constexpr size_t most = 12;
    if (candidates.size() < most && !llvm::is_contained(candidates, layout))
      candidates.push_back(layout);
  };
  for (const Anchor *anchor : group.anchors)
    add(anchor->layout);
  for (const Access *access : group.accesses)
    llvm::for_each(access->costs.getCandidates(), add);
  for (Operation *op : llvm::make_first_range(group.collectives))
    if (auto scan = dyn_cast<ScanOp>(op); scan && !group.accesses.empty())
      add(group.accesses[0]->costs.getCandidates(
          getDimensionBits(getTileShape(scan.getType(0)), scan.getAxis()))[0]);
  for (const Link *link : group.links) {
    if (const auto &wide = groups[classes[link->wide]].layout)
      add(wide->project(link->elements, group.tileBits));
    if (const auto &narrow = groups[classes[link->narrow]].layout)
      add(narrow->extend(link->elements));
  }
  // Elements in turn to each thread; and a run of them to each.
  SmallVector<uint32_t, 10> order = splitBits(lowOnes(group.tileBits));
  add(LinearLayout::distribute(order, 0, warpBits));
  // Four columns of some rows.
  if (constexpr unsigned columnBits = 2;
      group.tileBits >= laneBits + warpBits + columnBits &&
      llvm::any_of(group.links, [&](const Link *link) {
        return findLineLoad(*link, number);
      }))
    add(LinearLayout::distribute(order, lowOnes(columnBits), warpBits));
  if (!group.collectives.empty() && group.tileBits > laneBits + warpBits)
    add(LinearLayout(group.tileBits,
                     ArrayRef(order).take_back(laneBits + warpBits)));
  return candidates;
}

std::pair<Cost, LinearLayout>
Planner::chooseForAccess(const Access &access, const LinearLayout &layout) {
  LinearLayout own = access.costs.getCandidates().front();
  Cost staying = access.costs.get(layout);
  Cost leaving =
      access.costs.get(own) + (access.conversions + access.sharesPattern) *
                                  access.costs.getDetour(layout, own);
  return staying <= leaving ? std::pair(staying, layout)
                            : std::pair(leaving, own);
}

Cost Planner::getCost(unsigned number, const LinearLayout &layout) {
  const Group &group = groups[number];
  Cost total = group.weight * layout.getRegisterCount();
  for (const Access *access : group.accesses)
    total += access->weight * chooseForAccess(*access, layout).first;
  for (const Anchor *anchor : group.anchors)
    total += anchor->weight * getConversionCost(layout, anchor->layout);
  for (auto [op, weight] : group.collectives)
    total += weight * getCollectiveCost(op, layout);
  auto layoutOf = [&](unsigned node) {
    return classes[node] == number ? layout : groups[classes[node]].layout;
  };
  for (const Link *link : group.links) {
    std::optional<LinearLayout> wide = layoutOf(link->wide),
                                narrow = layoutOf(link->narrow);
    if (const Access *load = findLineLoad(*link, number))
      total += load->weight *
               load->costs.get(layout.project(
                   link->elements, groups[classes[link->narrow]].tileBits));
    if (!wide || !narrow)
      continue;
    LinearLayout projected =
        wide->project(link->elements, narrow->getTileBits());
    total += link->weight * std::max(getConversionCost(projected, *narrow),
                                     getConversionCost(*narrow, projected));
  }
  return total;
}

LayoutPlan Planner::finish() {
  auto layoutOf = [&](unsigned node) {
    return groups[classes[node]].layout.value_or(LinearLayout());
  };
  DenseMap<Operation *, LinearLayout> ofOps;
  for (auto [op, node] : opNodes)
    ofOps[op] = layoutOf(node);
  for (const Access &access : accesses)
    ofOps[access.costs.access] =
        chooseForAccess(access, layoutOf(access.node)).second;

  LayoutPlan plan;
  for (auto [tile, node] : tileNodes)
    plan.made[tile] = layoutOf(node);
  kernel.walk([&](Operation *op) {
    bool hands = isa<scf::SCFDialect>(op->getDialect());
    Operation *leader = guardedAccesses.lookup_or(op, op);
    if (!hands && !ofOps.contains(leader))
      return;
    LinearLayout layout = ofOps.lookup(leader);
    for (OpOperand &operand : op->getOpOperands())
      if (isTile(operand.get().getType()))
        plan.wanted[&operand] =
            hands ? plan.made.at(getReceivers(operand)[0]) : layout;
    for (Value result : op->getResults())
      if (!hands && isTile(result.getType()))
        plan.made[result] =
            isa<ReduceOp, TransposeOp>(op) ? projectLayout(op, layout) : layout;
  });
  for (const auto &[tile, layout] : dictated.made)
    plan.made[tile] = layout;
  for (const auto &[operand, layout] : dictated.wanted)
    plan.wanted[operand] = layout;
  return plan;
}

FailureOr<LayoutPlan> Planner::run() {
  kernel.walk([&](AccessOp access) {
    for (GuardOp guard : findGuards(access))
      if (guard.getPasses().getType() ==
          getBooleansLike(access.getPointer().getType()))
        guardedAccesses[guard] = access;
  });
  if (kernel
          ->walk<WalkOrder::PreOrder>(
              [&](Operation *op) -> WalkResult { return add(op); })
          .wasInterrupted())
    return failure();
  formGroups();
  auto order = llvm::to_vector(llvm::seq<unsigned>(groups.size()));
  auto rank = [&](unsigned i) {
    // A group that keeps no data can follow the others at little cost.
    bool follows = llvm::none_of(groups[i].accesses, [](const Access *access) {
      return access->conversions;
    });
    return std::tuple(groups[i].anchors.empty(), -int(groups[i].tileBits),
                      follows, i);
  };
  llvm::sort(order, [&](unsigned a, unsigned b) { return rank(a) < rank(b); });
  for (unsigned group : order) {
    SmallVector<LinearLayout> candidates = getCandidates(group);
    SmallVector<Cost> costs =
        llvm::map_to_vector(candidates, [&](const LinearLayout &layout) {
          return getCost(group, layout);
        });
    groups[group].layout = candidates[llvm::min_element(costs) - costs.begin()];
    LDBG() << "group " << group << ": " << (1U << groups[group].tileBits)
           << " elements";
    for (const Access *access : groups[group].accesses)
      LDBG() << "  " << getAccessNoun(access->costs.access) << " at "
             << access->costs.access->getLoc();
    for (auto [layout, cost] : llvm::zip(candidates, costs))
      LDBG() << llvm::format("  cost %8.1f ", cost)
             << LayoutAttr::get(kernel.getContext(),
                                layout.getRegisters().getBases(),
                                layout.getLanes(), layout.getWarps())
             << (layout == groups[group].layout ? " is chosen" : "");
  }
  return finish();
}

FailureOr<LayoutPlan> LayoutPlan::compute(FuncOp kernel) {
  return Planner(kernel).run();
}
