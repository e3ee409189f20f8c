//===- Signature.h - Binding a launch's arguments to parameters -----------===//

#ifndef PYTHON_NATIVE_SIGNATURE_H
#define PYTHON_NATIVE_SIGNATURE_H

#include "Tensors.h"

namespace kernelopt::python {

struct Parameter {
  /// As `kernelopt.runtime.jit.Role`.
  enum class Role { Any = 1, Constexpr, Unused, Pointer, Base, Tuple };

  /// From a `kernelopt.runtime.jit.NativeParameter`.
  explicit Parameter(nb::handle described);

  nb::object name;
  /// Null if it has none.
  nb::object defaultValue;
  /// The type that an annotation gives a number, if any, or that a `Pointer`
  /// points at.
  const DType *dtype;
  Role role;
  bool specializesValue, specializesAlignment, isBoundedByStorage;
  /// The dimensions whose extents vary, counted from the end if negative.
  std::vector<int64_t> dynamicDimensions;
  /// Of a `Tuple`, with the function that makes one of the argument, or None.
  std::vector<Parameter> members;
  nb::object unpack;
};

/// A call's arguments as Python's vectorcall protocol has them, which makes no
/// tuple and no dictionary.
struct Arguments {
  std::span<PyObject *const> positional;
  /// A tuple, or null. Their values follow the positional ones.
  PyObject *keywords;
};

/// Arguments, which the call that they came from keeps alive.
// NOLINTNEXTLINE(bugprone-exception-escape): a move never allocates.
struct Binding {
  /// One for each parameter.
  SmallVector<nb::handle> values;
  /// The keywords that name no parameter, such as `num_warps`.
  SmallVector<std::pair<nb::handle, nb::handle>, 8> options;
};

class Signature {
public:
  /// From a name and `kernelopt.runtime.jit.NativeParameter`s.
  Signature(nb::str name, nb::handle described);

  /// Raises a `TypeError` where a call to the Python function would.
  Binding bind(const Arguments &arguments) const;
  /// Every argument and option by its name, which is what a grid's function
  /// takes.
  nb::dict name(const Binding &binding) const;

  std::vector<Parameter> parameters;

private:
  [[noreturn]] void refuse(const std::string &why) const;

  nb::str functionName;
  nb::dict positions;
};

} // namespace kernelopt::python

#endif // PYTHON_NATIVE_SIGNATURE_H
