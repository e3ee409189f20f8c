//===- Signature.cpp - Binding a launch's arguments to parameters ---------===//

#include "Signature.h"

using namespace kernelopt::python;

Parameter::Parameter(nb::handle described)
    : name(described.attr("name")),
      dtype(DType::find(nb::str(described.attr("dtype")).c_str())),
      role(Role(nb::cast<int>(described.attr("role").attr("value")))),
      specializesValue(nb::cast<bool>(described.attr("specializes_value"))),
      specializesAlignment(
          nb::cast<bool>(described.attr("specializes_alignment"))),
      isBoundedByStorage(
          nb::cast<bool>(described.attr("is_bounded_by_storage"))),
      unpack(described.attr("unpack")) {
  if (nb::cast<bool>(described.attr("has_default")))
    defaultValue = described.attr("default");
  for (nb::handle each : described.attr("dynamic"))
    dynamicDimensions.push_back(nb::cast<int64_t>(each));
  for (nb::handle each : described.attr("members"))
    members.emplace_back(each);
}

Signature::Signature(nb::str name, nb::handle described)
    : functionName(std::move(name)) {
  for (nb::handle each : described) {
    parameters.emplace_back(each);
    positions[parameters.back().name] = parameters.size() - 1;
  }
}

void Signature::refuse(const std::string &why) const {
  PyErr_Format(PyExc_TypeError, "%U() %s", functionName.ptr(), why.c_str());
  throw nb::python_error();
}

Binding Signature::bind(const Arguments &arguments) const {
  size_t count = arguments.positional.size();
  if (count > parameters.size())
    refuse("takes " + std::to_string(parameters.size()) + " argument(s), not " +
           std::to_string(count));
  Binding binding;
  for (size_t position = 0; position < parameters.size(); ++position)
    binding.values.emplace_back(
        position < count ? arguments.positional[position] : nullptr);

  Py_ssize_t keywords =
      arguments.keywords ? PyTuple_Size(arguments.keywords) : 0;
  for (Py_ssize_t number = 0; number < keywords; ++number) {
    PyObject *keyword = PyTuple_GetItem(arguments.keywords, number);
    PyObject *value = arguments.positional.data()[count + number];
    PyObject *position = PyDict_GetItem(positions.ptr(), keyword);
    if (!position)
      binding.options.emplace_back(keyword, value);
    else if (std::exchange(binding.values[PyLong_AsSize_t(position)], value))
      refuse(std::string("got two values for '") + nb::str(keyword).c_str() +
             "'");
  }

  for (size_t position = count; position < parameters.size(); ++position) {
    if (!binding.values[position])
      binding.values[position] = parameters[position].defaultValue;
    if (!binding.values[position])
      refuse(std::string("needs a value for '") +
             nb::str(parameters[position].name).c_str() + "'");
  }
  return binding;
}

nb::dict Signature::name(const Binding &binding) const {
  // A copy has the right size and hashes already.
  auto named = nb::steal<nb::dict>(own(PyDict_Copy(positions.ptr())).release());
  for (size_t position = 0; position < parameters.size(); ++position)
    named[parameters[position].name] = binding.values[position];
  for (auto [keyword, value] : binding.options)
    named[keyword] = value;
  return named;
}
