//===- Specializer.h - What of its arguments a kernel is compiled for -----===//
//
// One walk over the arguments gives both the values to launch with, and a key:
// bytes that are equal exactly when the same compiled kernel serves.
//
//===----------------------------------------------------------------------===//

#ifndef PYTHON_NATIVE_SPECIALIZER_H
#define PYTHON_NATIVE_SPECIALIZER_H

#include "Signature.h"

#include <cstring>

namespace kernelopt::python {

/// The Python functions that deal with objects which C++ does not know.
struct Hooks {
  /// Gives an `Export` of a tensor, a plain number, or None for a constant.
  nb::object adapt;
  /// Gives a number that equal constants share.
  nb::object identify;
};

/// An argument, or a member of a tuple. A tuple's members follow it.
struct Node {
  enum class Kind : char { Constant, Scalar, Tensor, Group };

  Kind kind;
  const Parameter *parameter;
  nb::handle object;
  /// Of a scalar.
  const DType *dtype = nullptr;
  uint64_t bits = 0;
  /// By 16: a scalar's value, or a tensor's address.
  bool isDivisible = false;
  TensorView tensor = {};
};

/// Bytes that grow a few at a time, which `std::string` does by calling
/// `memcpy`.
class Key {
public:
  void append(const void *data, size_t count) {
    if (size + count > bytes.size())
      bytes.resize(2 * (size + count));
    std::memcpy(bytes.data() + size, data, count);
    size += count;
  }
  std::string_view get() const { return {bytes.data(), size}; }

private:
  static constexpr size_t usual = 512;
  SmallVector<char, usual> bytes{usual, boost::container::default_init};
  size_t size = 0;
};

/// What a kernel may assume of an extent or a stride.
struct Measure {
  bool isOne, isWide, isDivisible;
};

class Specializer {
public:
  /// With `usesShapes`, the key also holds each tensor's rank, and what is
  /// known of each extent and stride.
  Specializer(const Signature &signature, const Binding &binding,
              const Hooks &hooks, bool usesShapes,
              std::optional<Placement> placement);

  /// The nodes as tuples, for `kernelopt.runtime.variants`.
  nb::list describe() const;

  SmallVector<Node> nodes;
  Tensors tensors;
  Key key;

private:
  template <typename T>
  void addToKey(T value) {
    key.append(&value, sizeof(value));
  }

  void addAsDeclared(nb::handle object, const Parameter &parameter);
  void addMembers(nb::handle object, const Parameter &parameter);
  void addPointer(nb::handle object, const Parameter &parameter);
  void add(nb::handle object, const Parameter &parameter, int depth);
  void addConstant(nb::handle object, const Parameter &parameter);
  void addConstantToKey(nb::handle object, int depth = 0);
  void addNumber(nb::handle object, const Parameter &parameter);
  void addTensor(nb::handle object, TensorView view,
                 const Parameter &parameter);
  /// Those of the extents, and then those of the strides.
  SmallVector<Measure> measure(const Node &tensor) const;
  /// Whether the kernel is given the pointer's place in its buffer, since the
  /// buffer does not start there, or is not what the tensor's shape says.
  bool needsOffset(const TensorView &view) const {
    return view.lead > 0 || (usesShapes && view.isWidened);
  }

  const Hooks &hooks;
  bool usesShapes;
  /// The numbers that `adapt` gave, and the tuples that `unpack` did.
  std::vector<nb::object> temporaries;
};

} // namespace kernelopt::python

#endif // PYTHON_NATIVE_SPECIALIZER_H
