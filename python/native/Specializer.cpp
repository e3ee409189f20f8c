//===- Specializer.cpp - What of its arguments a kernel is compiled for ---===//

#include "Specializer.h"

#include <bit>
#include <cmath>

using namespace kernelopt;
using namespace kernelopt::python;

static bool isNumber(nb::handle object) {
  return PyLong_CheckExact(object.ptr()) || PyFloat_CheckExact(object.ptr()) ||
         PyBool_Check(object.ptr());
}

/// Rounds to the nearest, ties to even, in a format with so many bits of
/// exponent and of fraction.
static uint64_t roundToNarrow(double value, int exponentBits,
                              int fractionBits) {
  int bias = (1 << (exponentBits - 1)) - 1;
  uint64_t infinity = uint64_t(2 * bias + 1) << fractionBits;
  uint64_t sign = uint64_t(std::signbit(value))
                  << (exponentBits + fractionBits);
  if (!std::isfinite(value))
    return sign | infinity | uint64_t(std::isnan(value)) << (fractionBits - 1);
  int exponent = std::max(std::ilogb(value), 1 - bias);
  // A significand that rounds up to the next power of two carries into the
  // exponent.
  auto significand = uint64_t(
      std::nearbyint(std::scalbn(std::fabs(value), fractionBits - exponent)));
  return sign |
         std::min((uint64_t(exponent + bias - 1) << fractionBits) + significand,
                  infinity);
}

static uint64_t encodeFloat(nb::handle object, const DType &dtype,
                            nb::handle name) {
  double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred())
    throw nb::python_error();
  switch (dtype.element) {
  case KernelF64:
    return std::bit_cast<uint64_t>(value);
  case KernelF32:
    return std::bit_cast<uint32_t>(float(value));
  case KernelF16:
    return roundToNarrow(value, 5, 10);
  case KernelBF16:
    return roundToNarrow(value, 8, 7);
  default:
    refuseArgument(name,
                   "cannot be passed as a scalar " + std::string(dtype.name));
  }
}

/// Sets the node's bits and, unless an annotation did, its type.
static void encodeInteger(Node &node) {
  auto refuse = [&] {
    refuseArgument(node.parameter->name,
                   std::string("is ") + nb::repr(node.object).c_str() +
                       ", which does not fit in " +
                       std::string(node.dtype ? node.dtype->name : "64 bits"));
  };
  if (PyFloat_Check(node.object.ptr()))
    refuse();
  int overflow = 0;
  __extension__ __int128 value =
      PyLong_AsLongLongAndOverflow(node.object.ptr(), &overflow);
  if (overflow) {
    value = PyLong_AsUnsignedLongLong(node.object.ptr());
    if (PyErr_Occurred()) {
      PyErr_Clear();
      refuse();
    }
  }
  if (!node.dtype)
    node.dtype = DType::find(overflow ? dlpack::UInt : dlpack::Int,
                             value == int32_t(value) ? 32 : 64);
  bool isSigned = node.dtype->code == dlpack::Int;
  auto excess =
      value >>
      (node.dtype->code == dlpack::Bool ? 1 : node.dtype->bits - isSigned);
  if (excess != 0 && (excess != -1 || !isSigned))
    refuse();
  node.bits = uint64_t(value);
}

Specializer::Specializer(const Signature &signature, const Binding &binding,
                         const Hooks &hooks, bool usesShapes,
                         std::optional<Placement> placement)
    : tensors(placement), hooks(hooks), usesShapes(usesShapes) {
  for (size_t position = 0; position < binding.values.size(); ++position)
    addAsDeclared(binding.values[position], signature.parameters[position]);
  for (auto [keyword, value] : binding.options) {
    addConstantToKey(keyword);
    addConstantToKey(value);
  }
  addToKey(tensors.getDevice());
}

void Specializer::addAsDeclared(nb::handle object, const Parameter &parameter) {
  switch (parameter.role) {
  case Parameter::Role::Any:
    return add(object, parameter, 0);
  case Parameter::Role::Constexpr:
    return addConstant(object, parameter);
  case Parameter::Role::Pointer:
  case Parameter::Role::Base:
    return addPointer(object, parameter);
  case Parameter::Role::Tuple:
    return addMembers(object, parameter);
  case Parameter::Role::Unused:
    return;
  }
}

/// The tuple itself has no node, since its form is the same at every launch.
void Specializer::addMembers(nb::handle object, const Parameter &parameter) {
  nb::object members = parameter.unpack.is_none() ? nb::borrow(object)
                                                  : parameter.unpack(object);
  if (!PyTuple_Check(members.ptr()) ||
      nb::len(members) != parameter.members.size())
    refuseArgument(parameter.name,
                   "does not have the members that the kernel is compiled for");
  temporaries.push_back(members);
  for (size_t position = 0; position < parameter.members.size(); ++position)
    addAsDeclared(PyTuple_GetItem(members.ptr(), Py_ssize_t(position)),
                  parameter.members[position]);
}

void Specializer::addPointer(nb::handle object, const Parameter &parameter) {
  bool isInteger = PyLong_Check(object.ptr());
  if (object.is_none() || (isInteger && PyObject_Not(object.ptr())))
    return addTensor(object, {parameter.dtype}, parameter);
  if (isInteger)
    refuseArgument(parameter.name, "is a bare address, whose bounds are "
                                   "unknown; pass the tensor itself");
  if (std::optional<TensorView> view =
          tensors.readDirectly(object, parameter.name, parameter.dtype))
    return addTensor(object, *view, parameter);
  nb::object adapted =
      hooks.adapt(object, parameter.name, tensors.describeStream());
  if (!PyTuple_Check(adapted.ptr()))
    refuseArgument(parameter.name, "must be a tensor");
  addTensor(
      object,
      tensors.readExport(object, adapted, parameter.name, parameter.dtype),
      parameter);
}

void Specializer::add(nb::handle object, const Parameter &parameter,
                      int depth) {
  if (isNumber(object))
    return addNumber(object, parameter);
  if (object.is_none())
    return addConstant(object, parameter);
  if (PyTuple_Check(object.ptr())) {
    constexpr int deepest = 32;
    if (depth == deepest)
      refuseArgument(parameter.name, "has tuples that are nested too deeply");
    nodes.emplace_back(Node::Kind::Group, &parameter, object);
    addToKey(Node::Kind::Group);
    // The compiled kernel keeps the class alive, so its address stays its own.
    addToKey(reinterpret_cast<uintptr_t>(object.type().ptr()));
    addToKey(nb::len(object));
    for (nb::handle member : nb::borrow<nb::tuple>(object))
      add(member, parameter, depth + 1);
    return;
  }
  if (std::optional<TensorView> view =
          tensors.readDirectly(object, parameter.name, nullptr))
    return addTensor(object, *view, parameter);

  nb::object adapted =
      hooks.adapt(object, parameter.name, tensors.describeStream());
  if (adapted.is_none())
    addConstant(object, parameter);
  else if (isNumber(adapted))
    addNumber(temporaries.emplace_back(adapted), parameter);
  else
    addTensor(object,
              tensors.readExport(object, adapted, parameter.name, nullptr),
              parameter);
}

void Specializer::addConstant(nb::handle object, const Parameter &parameter) {
  nodes.emplace_back(Node::Kind::Constant, &parameter, object);
  addToKey(Node::Kind::Constant);
  addConstantToKey(object);
}

/// 1, 1.0 and True are equal in Python, and make different kernels.
void Specializer::addConstantToKey(nb::handle object, int depth) {
  PyObject *pointer = object.ptr();
  if (pointer == Py_None || PyBool_Check(pointer))
    return addToKey(pointer == Py_None ? 'N' : pointer == Py_True ? 'T' : 'F');
  if (PyFloat_CheckExact(pointer)) {
    addToKey('f');
    return addToKey(PyFloat_AsDouble(pointer));
  }
  if (PyLong_CheckExact(pointer)) {
    int overflow = 0;
    if (long long value = PyLong_AsLongLongAndOverflow(pointer, &overflow);
        !overflow) {
      addToKey('i');
      return addToKey(value);
    }
  }
  if (PyUnicode_CheckExact(pointer)) {
    Py_ssize_t size = 0;
    const char *text = PyUnicode_AsUTF8AndSize(pointer, &size);
    if (!text)
      throw nb::python_error();
    addToKey('s');
    addToKey(size);
    key.append(text, size);
    return;
  }
  constexpr int deepest = 8;
  if (PyTuple_Check(pointer) && depth < deepest) {
    addToKey('t');
    // The compiled kernel keeps the class alive, so its address stays its own.
    addToKey(reinterpret_cast<uintptr_t>(object.type().ptr()));
    addToKey(PyTuple_Size(pointer));
    for (nb::handle member : nb::borrow<nb::tuple>(object))
      addConstantToKey(member, depth + 1);
    return;
  }
  addToKey('o');
  addToKey(nb::cast<int64_t>(hooks.identify(object)));
}

void Specializer::addNumber(nb::handle object, const Parameter &parameter) {
  Node node = {Node::Kind::Scalar, &parameter, object, parameter.dtype};
  if (!node.dtype && !PyLong_CheckExact(object.ptr()))
    node.dtype = PyBool_Check(object.ptr()) ? DType::find(dlpack::Bool, 8)
                                            : DType::find(dlpack::Float, 32);
  if (node.dtype && node.dtype->element > KernelI64) {
    node.bits = encodeFloat(object, *node.dtype, parameter.name);
  } else {
    encodeInteger(node);
    bool specializes =
        parameter.specializesValue && node.dtype->code != dlpack::Bool;
    if (specializes && node.bits == 1 && !parameter.dtype)
      return addConstant(object, parameter);
    node.isDivisible =
        specializes && parameter.specializesAlignment && node.bits % 16 == 0;
  }
  nodes.push_back(node);
  addToKey(std::array{char(node.kind), char(node.dtype->code),
                      char(node.dtype->bits), char(node.isDivisible)});
}

void Specializer::addTensor(nb::handle object, TensorView view,
                            const Parameter &parameter) {
  if (view.needsStorage || parameter.isBoundedByStorage)
    view.widenToStorage(object, parameter.name);
  if (parameter.role == Parameter::Role::Base)
    view.span -= std::exchange(view.lead, 0);
  // The value of a pointer is its address, and that of a tensor its extents.
  bool isAligned = (parameter.specializesValue || usesShapes) &&
                   parameter.specializesAlignment &&
                   (view.address | view.getStart()) % 16 == 0;
  nodes.emplace_back(Node::Kind::Tensor, &parameter, object, view.dtype, 0,
                     isAligned, view);
  addToKey(std::array{char(Node::Kind::Tensor), char(view.dtype->code),
                      char(view.dtype->bits), char(isAligned),
                      char(needsOffset(view))});
  if (!usesShapes)
    return;
  addToKey(view.rank);
  SmallVector<Measure> measures = measure(nodes.back());
  key.append(measures.data(), measures.size() * sizeof(Measure));
}

SmallVector<Measure> Specializer::measure(const Node &tensor) const {
  const Parameter &parameter = *tensor.parameter;
  std::span extents = tensors.getExtents(tensor.tensor),
            strides = tensors.getStrides(tensor.tensor);
  constexpr int64_t mostNarrow = (int64_t(1) << 31) - (1 << 20);
  SmallVector<Measure> measures;
  for (int64_t extent : extents)
    measures.push_back({false, extent > mostNarrow,
                        parameter.specializesValue && extent % 16 == 0});
  for (int64_t stride : strides)
    measures.push_back({stride == 1, stride > mostNarrow, stride % 16 == 0});

  int64_t rank = tensor.tensor.rank;
  for (int64_t given : parameter.dynamicDimensions) {
    if (given < -rank || given >= rank)
      refuseArgument(parameter.name, "has rank " + std::to_string(rank) +
                                         ", so its dimension " +
                                         std::to_string(given) +
                                         " cannot be dynamic");
    int64_t dynamic = given < 0 ? given + rank : given;
    measures[dynamic].isDivisible = false;
    // The strides that step over this dimension grow with its extent. They are
    // sure to stay multiples of 16 only if its own stride is one.
    int64_t step = strides[dynamic];
    for (int64_t outer = 0; outer < rank && step % 16 != 0; ++outer)
      if (strides[outer] > step || (strides[outer] == step && outer < dynamic))
        measures[rank + outer].isOne = measures[rank + outer].isDivisible =
            false;
  }
  return measures;
}

nb::list Specializer::describe() const {
  auto describeMeasures = [&](const Node &node, bool isStride) -> nb::object {
    if (!usesShapes)
      return nb::none();
    SmallVector<Measure> all = measure(node);
    size_t rank = node.tensor.rank;
    nb::list measures;
    for (Measure each : std::span(all.data() + (isStride ? rank : 0), rank))
      measures.append(
          nb::make_tuple(each.isOne, each.isWide, each.isDivisible));
    return measures;
  };
  nb::list described;
  for (const Node &node : nodes) {
    switch (node.kind) {
    case Node::Kind::Constant:
      described.append(nb::make_tuple("constant", node.object));
      break;
    case Node::Kind::Group:
      described.append(
          nb::make_tuple("group", node.object.type(), nb::len(node.object)));
      break;
    case Node::Kind::Scalar:
      described.append(
          nb::make_tuple("scalar", decode(node.dtype->name), node.isDivisible));
      break;
    case Node::Kind::Tensor:
      described.append(nb::make_tuple(
          "tensor", decode(node.dtype->name), node.isDivisible,
          describeMeasures(node, false), describeMeasures(node, true),
          needsOffset(node.tensor)));
      break;
    }
  }
  return described;
}
