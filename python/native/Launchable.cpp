//===- Launchable.cpp - The syntax `kernel[grid](...)` --------------------===//

#include "Launchable.h"

#include "Dispatcher.h"

#include <structmember.h>

using namespace kernelopt::python;

namespace {
using Method = nb::object (Dispatcher::*)(nb::handle, nb::handle,
                                          const Arguments &);

/// A kernel and a grid, which wait for the arguments. For Triton, which passes
/// the grid with those, a device takes its place.
struct Bound {
  PyObject base;
  vectorcallfunc call;
  PyObject *dispatcher, *owner, *grid;
};
} // namespace

/// These last as long as the process.
static PyTypeObject *boundType;
static PyObject *dispatcherName;

static Bound &asBound(PyObject *object) {
  return *reinterpret_cast<Bound *>(object);
}

template <Method method>
static PyObject *call(PyObject *self, PyObject *const *values, size_t count,
                      PyObject *keywords) {
  const Bound &bound = asBound(self);
  try {
    Arguments arguments = {{values, count & ~PY_VECTORCALL_ARGUMENTS_OFFSET},
                           keywords};
    Dispatcher &dispatcher = *nb::inst_ptr<Dispatcher>(bound.dispatcher);
    return (dispatcher.*method)(bound.owner, bound.grid, arguments)
        .release()
        .ptr();
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

template <Method method>
static PyObject *bind(PyObject *owner, PyObject *grid) {
  static const nb::handle dispatcherType = nb::type<Dispatcher>();
  nb::object dispatcher = nb::steal(PyObject_GetAttr(owner, dispatcherName));
  if (!dispatcher.is_valid())
    return nullptr;
  if (!dispatcher.type().is(dispatcherType))
    return PyErr_Format(PyExc_TypeError, "_dispatcher must be a Dispatcher");
  Bound *bound = PyObject_GC_New(Bound, boundType);
  if (!bound)
    return nullptr;
  bound->call = call<method>;
  bound->dispatcher = dispatcher.release().ptr();
  bound->owner = Py_NewRef(owner);
  bound->grid = Py_NewRef(grid);
  PyObject_GC_Track(bound);
  return &bound->base;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(asBound(self).dispatcher);
  Py_VISIT(asBound(self).owner);
  Py_VISIT(asBound(self).grid);
  return 0;
}

static void destroy(PyObject *self) {
  PyObject_GC_UnTrack(self);
  Py_DECREF(asBound(self).dispatcher);
  Py_DECREF(asBound(self).owner);
  Py_DECREF(asBound(self).grid);
  PyObject_GC_Del(self);
  Py_DECREF(reinterpret_cast<PyObject *>(boundType));
}

static nb::object makeType(const char *name, int size, unsigned flags,
                           std::vector<PyType_Slot> slots) {
  slots.emplace_back();
  PyType_Spec spec = {name, size, 0, flags, slots.data()};
  return own(PyType_FromSpec(&spec));
}

void kernelopt::python::defineLaunchable(nb::module_ &module) {
  auto slot = [](int number, auto *value) {
    return PyType_Slot{number, reinterpret_cast<void *>(value)};
  };
  static std::array<PyMemberDef, 2> members = {
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Bound, call), READONLY,
        nullptr}}};
  dispatcherName =
      own(PyUnicode_InternFromString("_dispatcher")).release().ptr();
  nb::object bound = makeType(
      "kernelopt._native.Bound", sizeof(Bound),
      Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
          Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
      {slot(Py_tp_call, PyVectorcall_Call), slot(Py_tp_members, members.data()),
       slot(Py_tp_traverse, traverse), slot(Py_tp_dealloc, destroy)});
  boundType = reinterpret_cast<PyTypeObject *>(bound.release().ptr());

  static std::array<PyMethodDef, 2> methods = {
      {{"bind", bind<&Dispatcher::launch>, METH_O, nullptr}}};
  module.attr("Binder") =
      makeType("kernelopt._native.Binder", 0, Py_TPFLAGS_BASETYPE,
               {slot(Py_tp_methods, methods.data())});
  module.def(
      "bind_measure",
      [](nb::handle owner, nb::handle grid) {
        return own(bind<&Dispatcher::measure>(owner.ptr(), grid.ptr()));
      },
      nb::arg(), nb::arg().none());
  module.def("bind_triton", [](nb::handle owner, const nb::int_ &device) {
    return own(bind<&Dispatcher::launchForTriton>(owner.ptr(), device.ptr()));
  });
  module.def("bind_specialize", [](nb::handle owner) {
    return own(bind<&Dispatcher::specialize>(owner.ptr(), Py_None));
  });
}
