//===- Launchable.h - The syntax `kernel[grid](...)` ----------------------===//
//
// nanobind would gather the arguments into a tuple and a dictionary at every
// launch. So these classes are written against Python's own API.
//
//===----------------------------------------------------------------------===//

#ifndef PYTHON_NATIVE_LAUNCHABLE_H
#define PYTHON_NATIVE_LAUNCHABLE_H

#include "Errors.h"

namespace kernelopt::python {

/// Adds the class `Binder`, and the functions `bind_measure`,
/// `bind_specialize` and `bind_triton`.
void defineLaunchable(nb::module_ &module);

} // namespace kernelopt::python

#endif // PYTHON_NATIVE_LAUNCHABLE_H
