//===- CheckRoutines.cpp - Reports, marks and gaps ------------------------===//

#include "CheckRoutines.h"

#include "Lowering.h"
#include "kernel/Dialect/EntryPoint.h"
#include "kernel/Dialect/PTX.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::ICmpPredicate;
using LLVM::AtomicOrdering;

unsigned mlir::kernel::getAccessBytes(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return (vector ? vector.getNumElements() : 1) *
         getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
}

Value RoutineBuilder::toPointer(Value address) {
  return LLVM::IntToPtrOp::create(
      *this, getPointerType(ptx::globalAddressSpace), address);
}

Value RoutineBuilder::load(Type type, Value address, bool isFresh) {
  return LLVM::LoadOp::create(*this, type, toPointer(address),
                              getAccessBytes(type), isFresh);
}

void RoutineBuilder::store(Value value, Value address) {
  LLVM::StoreOp::create(*this, value, toPointer(address),
                        getAccessBytes(value.getType()));
}

Value RoutineBuilder::update(LLVM::AtomicBinOp kind, Value address,
                             Value value) {
  return LLVM::AtomicRMWOp::create(*this, kind, toPointer(address), value,
                                   AtomicOrdering::monotonic, "device");
}

Value RoutineBuilder::compareAndSwap(Value address, Value expected,
                                     Value value) {
  Value pair = LLVM::AtomicCmpXchgOp::create(
      *this, toPointer(address), expected, value, AtomicOrdering::monotonic,
      AtomicOrdering::monotonic, "device");
  return LLVM::ExtractValueOp::create(*this, pair, 0);
}

LLVM::LLVMFuncOp CheckRoutines::define(const Twine &name, Type result,
                                       ArrayRef<Type> parameters,
                                       Inlining inlining, Body body) {
  std::string key = name.str();
  if (LLVM::LLVMFuncOp known = defined.lookup(key))
    return known;
  OpBuilder detached(kernel.getContext());
  auto routine = LLVM::LLVMFuncOp::create(
      detached, kernel.getLoc(),
      ("kernel_check_" + Twine(defined.size()) + "_" + name).str(),
      LLVM::LLVMFunctionType::get(
          result ? result : LLVM::LLVMVoidType::get(kernel.getContext()),
          parameters),
      LLVM::Linkage::Internal);
  routine.setNoInline(inlining == Inlining::Never);
  routine.setAlwaysInline(inlining == Inlining::Always);
  symbols.insert(routine, kernel->getIterator());
  defined[key] = routine;
  RoutineBuilder builder(routine, symbols, target);
  Value given = body(builder, routine.getArguments());
  LLVM::ReturnOp::create(builder, given ? ValueRange(given) : ValueRange());
  return routine;
}

LLVM::LLVMFuncOp CheckRoutines::getReport() {
  auto [i1, i32, i64, pointer] = types;
  auto body = [](RoutineBuilder &b, ValueRange given) {
    auto field = [&](int64_t at) { return b.advance(given[0], b.i64(at)); };
    auto write = [&](int64_t at, Value value) {
      LLVM::StoreOp::create(b, value, field(at));
    };
    Value state = field(fault_record::state);
    Value seen =
        LLVM::LoadOp::create(b, b.getI32Type(), state, 4, /*isVolatile=*/true);
    b.when(b.compare(eq, seen, 0), [&] {
      Value claim = LLVM::AtomicCmpXchgOp::create(
          b, state, b.i32(0), b.i32(1), AtomicOrdering::monotonic,
          AtomicOrdering::monotonic, "device");
      b.when(LLVM::ExtractValueOp::create(b, claim, 1), [&] {
        for (int64_t axis = 0; axis < 3; ++axis)
          write(fault_record::block + 4 * axis,
                readGrid(GridAxis(axis), /*size=*/false, b));
        write(fault_record::site, given[1]);
        write(fault_record::index, given[2]);
        write(fault_record::extent, given[3]);
        write(fault_record::cause, given[4]);
        LLVM::StoreOp::create(b, b.i32(2), state, 4, false, false, false,
                              AtomicOrdering::release);
      });
    });
    return Value();
  };
  return define("report", {}, {pointer, i32, i64, i64, i32}, Inlining::Always,
                body);
}

/// An integer or a vector of i32s, with every bit set.
static Value getAllOnes(Type type, RoutineBuilder &builder) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? builder.constant(DenseElementsAttr::get(vector, int32_t(-1)))
                : builder.constant(type, -1);
}

static Type getBitsType(unsigned bytes, Type i32) {
  return bytes > 8 ? Type(VectorType::get(bytes / 4, i32))
                   : IntegerType::get(i32.getContext(), 8 * bytes);
}

LLVM::LLVMFuncOp CheckRoutines::getSetMarks(unsigned bytes) {
  auto body = [&](RoutineBuilder &b, ValueRange given) {
    b.when(b.both(given[0], b.compare(ne, given[2], 0)), [&] {
      b.store(getAllOnes(getBitsType(bytes, types.i32), b),
              b.apply<LLVM::AddOp>(given[1], given[2]));
    });
    return Value();
  };
  return define("set_marks_" + Twine(bytes), {},
                {types.i1, types.i64, types.i64}, Inlining::Always, body);
}

LLVM::LLVMFuncOp CheckRoutines::getLoadMarks(Type type, bool isFresh) {
  auto body = [&](RoutineBuilder &b, ValueRange given) {
    return b.when(given[0], given[3], [&]() -> SmallVector<Value> {
      Value marks =
          b.load(type, b.apply<LLVM::AddOp>(given[1], given[2]), isFresh);
      return {b.apply<LLVM::XOrOp>(marks, getAllOnes(type, b))};
    })[0];
  };
  return define(
      "load_marks_" + Twine(getAccessBytes(type)) +
          (isa<VectorType>(type) ? "_vector" : "") + (isFresh ? "_fresh" : ""),
      type, {types.i1, types.i64, types.i64, type}, Inlining::Always, body);
}

LLVM::LLVMFuncOp CheckRoutines::getTestMarks(unsigned bytes) {
  auto [i1, i32, i64, pointer] = types;
  auto body = [&](RoutineBuilder &b, ValueRange given) {
    b.when(b.both(given[0], b.compare(ne, given[2], 0)), [&] {
      Value marks = b.bitcast(b.load(getBitsType(bytes, types.i32),
                                     b.apply<LLVM::AddOp>(given[1], given[2])),
                              b.getIntegerType(8 * bytes));
      b.when(b.compare(ne, marks, -1), [&] {
        b.run(getReport(), {given[5], given[4], given[3], b.i64(0), b.i32(0)});
      });
    });
    return Value();
  };
  return define("test_marks_" + Twine(bytes), {},
                {i1, i64, i64, i64, i32, pointer}, Inlining::Never, body);
}

LLVM::LLVMFuncOp CheckRoutines::getTestGaps(unsigned bytes, unsigned levels) {
  SmallVector<Type> parameters = {types.i1, types.i64, types.i32,
                                  types.pointer};
  parameters.append(size_t(2) * levels, types.i64);
  auto body = [&](RoutineBuilder &b, ValueRange given) {
    auto avoidsGaps = [&](Value rest, unsigned width) {
      Value fits;
      for (unsigned level = 0; level < levels; ++level) {
        rest = b.apply<LLVM::URemOp>(rest, given[4 + 2 * level]);
        fits = b.both(fits, b.compare(ule, b.apply<LLVM::AddOp>(rest, width),
                                      given[5 + 2 * level]));
      }
      return fits;
    };
    b.when(given[0], [&] {
      b.when(b.negate(avoidsGaps(given[1], bytes)), [&] {
        // A vector may run from the end of one period into the next.
        Value first = b.i64(-1);
        for (unsigned byte : llvm::reverse(llvm::seq(bytes))) {
          Value offset = b.apply<LLVM::AddOp>(given[1], byte);
          first = b.select(avoidsGaps(offset, 1), first, offset);
        }
        b.when(b.compare(ne, first, -1), [&] {
          b.run(getReport(), {given[3], given[2], first, b.i64(0), b.i32(0)});
        });
      });
    });
    return Value();
  };
  return define("test_gaps_" + Twine(bytes) + "_" + Twine(levels), {},
                parameters, Inlining::Never, body);
}
