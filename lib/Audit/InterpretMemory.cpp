//===- InterpretMemory.cpp - Buffers, accesses and copies -----------------===//
//
// An asynchronous copy happens as it starts. Whether it is awaited is for the
// simulator to say.
//
//===----------------------------------------------------------------------===//

#include "Interpreter.h"

#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;

/// The extents and strides of a buffer that is not an argument.
Buffer Interpreter::makeBuffer(Value buffer) const {
  Type type = buffer.getType();
  Buffer made;
  for (auto [d, extent] : llvm::enumerate(getBufferShape(type)))
    made.extents.push_back(ShapedType::isStatic(extent)
                               ? extent
                               : getInteger(getGivenExtent(buffer, d)));
  made.packIfRowMajor(type);
  if (!isRowMajor(type))
    for (auto [d, stride] : llvm::enumerate(getBufferStrides(type)))
      made.strides.push_back(ShapedType::isStatic(stride)
                                 ? stride
                                 : getInteger(getGivenStride(buffer, d)));
  return made;
}

static void writeTable(memref::GetGlobalOp table, Storage &storage) {
  auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
      table, table.getNameAttr());
  auto entries = cast<DenseElementsAttr>(global.getInitialValueAttr());
  Type element = entries.getElementType();
  DenseElementsAttr integers = entries.bitcast(
      IntegerType::get(table.getContext(), element.getIntOrFloatBitWidth()));
  for (auto [i, entry] : llvm::enumerate(integers.getValues<APInt>()))
    storage.write(int64_t(i) * getElementBytes(element), entry);
}

Storage &Interpreter::addFill(Value ring, Value slots) {
  int64_t bytes =
      getSharedBytes(cast<SharedType>(slots.getType())) / getSlotCount(ring);
  return *rings[ring].fills.emplace_back(std::make_shared<Storage>(0, bytes));
}

void Interpreter::visitBox(
    Value buffer, ValueRange origin, ArrayRef<int64_t> shape,
    function_ref<void(size_t, Storage &, int64_t)> visit) {
  const Buffer &whole = *findBuffer(buffer);
  auto corner =
      llvm::map_to_vector(origin, [&](Value x) { return getInteger(x); });
  int64_t count = ShapedType::getNumElements(shape);
  budget -= count;
  for (int64_t element : llvm::seq(count)) {
    auto indices = corner;
    int64_t rest = element;
    for (auto [index, extent] :
         llvm::zip(llvm::reverse(indices), llvm::reverse(shape))) {
      index += rest % extent;
      rest /= extent;
    }
    if (std::optional<int64_t> offset = whole.locate(indices, buffer.getType()))
      visit(element, *whole.storage, *offset);
  }
}

bool Interpreter::executeMemoryOp(Operation *op) {
  auto place = [&](Value buffer, auto getStorage) {
    Buffer made = makeBuffer(buffer);
    made.storage = getStorage(made.getSpan(buffer.getType()).value_or(0));
    set(buffer, std::move(made));
  };
  bool isKnown = true;
  TypeSwitch<Operation *>(op)
      .Case<LoadOp, StoreOp, AtomicOp, AsyncLoadOp>(
          [&](Operation *) { runAccess(cast<AccessOp>(op)); })
      .Case([&](LocalAllocOp local) {
        place(local, [&](int64_t bytes) {
          return std::make_shared<Storage>(local.getOffset().value_or(0),
                                           bytes);
        });
      })
      .Case([&](WorkspaceOp workspace) {
        place(workspace, [&](int64_t bytes) {
          return launch.getStorage(workspace, bytes);
        });
      })
      .Case([&](memref::GetGlobalOp table) {
        place(table,
              [&](int64_t bytes) { return launch.getStorage(table, bytes); });
        budget -= table.getType().getNumElements();
        writeTable(table, *findBuffer(table)->storage);
      })
      .Case([&](ViewOp view) {
        const Buffer &source = *findBuffer(view.getSource());
        Buffer made = makeBuffer(view);
        made.storage = source.storage;
        made.isPeer = source.isPeer || view.getPeer();
        made.offset = int64_t(
            uint64_t(source.offset) +
            uint64_t(getInteger(view.getOffset())) *
                getElementBytes(getBufferElement(view.getSource().getType())));
        set(view, std::move(made));
      })
      .Case([&](DescriptorLoadOp load) {
        Type element = getElementTypeOrSelf(load.getType());
        Tile box(getElementCount(load.getType()),
                 APInt::getZero(element.getIntOrFloatBitWidth()));
        visitBox(load.getBuffer(), load.getOrigin(),
                 getTileShape(load.getType()),
                 [&](size_t i, Storage &storage, int64_t offset) {
                   box[i] = storage.read(offset, element);
                 });
        set(load, std::move(box));
      })
      .Case([&](DescriptorStoreOp store) {
        const Tile &box = get(store.getValue());
        visitBox(store.getBuffer(), store.getOrigin(),
                 getTileShape(store.getValue().getType()),
                 [&](size_t i, Storage &storage, int64_t offset) {
                   storage.write(offset, box[i]);
                 });
      })
      .Case([&](TmaLoadOp fill) {
        Storage &slot = addFill(fill.getRing(), fill.getSlots());
        TensorMapOp map = getTensorMap(fill.getMap());
        Type element = getBufferElement(map.getBuffer().getType());
        LinearMap positions = getBoxes(map).getPositions();
        if (get(fill.getRuns(), 0).isOne())
          visitBox(map.getBuffer(), fill.getOrigin(), map.getTile(),
                   [&](size_t i, Storage &storage, int64_t offset) {
                     slot.write(positions(i) * getElementBytes(element),
                                storage.read(offset, element));
                   });
      })
      .Case([&](TmaStoreOp store) {
        const Storage &source = *findBuffer(store.getSource())->storage;
        TensorMapOp map = getTensorMap(store.getMap());
        Type element = getBufferElement(map.getBuffer().getType());
        LinearMap positions = getBoxes(map).getPositions();
        visitBox(map.getBuffer(), store.getOrigin(), map.getTile(),
                 [&](size_t i, Storage &storage, int64_t offset) {
                   storage.write(
                       offset,
                       source.read(positions(i) * getElementBytes(element),
                                   element));
                 });
      })
      .Case([&](RingWaitOp wait) {
        Ring &ring = rings[wait.getRing()];
        while (!ring.fills.empty()) {
          ring.arrived = std::move(ring.fills.front());
          ring.fills.pop_front();
          if (!wait.getAll())
            break;
        }
      })
      .Case([&](SlotOp slot) {
        place(slot, [&](int64_t bytes) {
          std::shared_ptr<Storage> arrived = rings[slot.getRing()].arrived;
          return arrived ? arrived : std::make_shared<Storage>(0, bytes);
        });
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown;
}

void Interpreter::runAccess(AccessOp access) {
  Type type = getBuffer(access).getType(), element = getBufferElement(type);
  size_t count = getElementCount(access.getPointer().getType());
  budget -= int64_t(count);
  Places places = {*findBuffer(getBuffer(access))};
  auto tiles =
      llvm::map_to_vector(getIndices(access), [&](Value x) { return &get(x); });
  const Tile *mask = access.getMask() ? &get(access.getMask()) : nullptr;
  SmallVector<int64_t> indices(tiles.size());
  for (size_t i = 0; i < count; ++i) {
    for (auto [index, tile] : llvm::zip(indices, tiles))
      index = (*tile)[tile->size() == 1 ? 0 : i].getSExtValue();
    places.offsets.push_back(places.buffer.getOffset(indices, type));
    places.isEnabled.push_back(!mask || (*mask)[i].isOne());
  }
  observer.access(access, places);

  Storage &storage = *places.buffer.storage;
  auto enabled = llvm::make_filter_range(
      llvm::seq(count), [&](size_t i) { return bool(places.isEnabled[i]); });
  Tile result(count, APInt::getZero(element.getIntOrFloatBitWidth()));
  bool mayPoll = false;
  if (auto load = dyn_cast<LoadOp>(*access)) {
    if (load.getOther())
      result = get(load.getOther());
    for (size_t i : enabled)
      result[i] = storage.read(places.offsets[i], element);
    mayPoll = load.getIsVolatile();
  } else if (auto store = dyn_cast<StoreOp>(*access)) {
    const Tile &values = get(store.getValue());
    for (size_t i : enabled)
      storage.write(places.offsets[i], values[i]);
  } else if (auto atomic = dyn_cast<AtomicOp>(*access)) {
    const Tile &values = get(atomic.getValue());
    const Tile &expected =
        atomic.getExpected() ? get(atomic.getExpected()) : values;
    for (size_t i : enabled) {
      result[i] = storage.read(places.offsets[i], element);
      storage.write(
          places.offsets[i],
          update(atomic.getKind(), element, result[i], values[i], expected[i]));
    }
    mayPoll = true;
  } else {
    auto copy = cast<AsyncLoadOp>(*access);
    Storage &slot = addFill(copy.getRing(), copy.getSlots());
    LinearMap positions(SmallVector<uint32_t>(copy.getPositions()));
    for (size_t i : enabled)
      slot.write(positions(i) * getElementBytes(element),
                 storage.read(places.offsets[i], element));
  }
  isPolling = mayPoll && access->getParentOfType<scf::WhileOp>();
  if (access->getNumResults())
    set(access->getResult(0), std::move(result));
}
