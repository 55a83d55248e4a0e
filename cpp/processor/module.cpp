// A tiny module that any processor can load, and that says which of the core's builds it can.
#include <Python.h>

#include "sets.hpp"

PyMODINIT_FUNC PyInit__processor() {
  static PyModuleDef definition{};
  definition.m_base = PyModuleDef_HEAD_INIT;
  definition.m_name = "_processor";
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddStringConstant(module, "sets", supported_instruction_sets()) < 0) {
    Py_CLEAR(module);
  }
  return module;
}
