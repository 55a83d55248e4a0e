// Giving up the GIL and taking it back, in a way that survives the interpreter's exit.
//
// Before 3.14, an exiting Python ends any other thread that asks for the GIL with pthread_exit.
// That unwinds the C++ stack, which aborts at the first destructor that asks again, as pybind11's
// guards do. Here such a thread sleeps until the process ends, as it does from 3.14 on.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace kernelpath::bindings {

namespace py = pybind11;

template <class Action>
auto sleeping_if_ended(Action action) {
  try {
    return action();
  } catch (...) {
    // pthread_exit unwinds with no C++ exception.
    while (!std::current_exception()) std::this_thread::sleep_for(std::chrono::hours(1));
    throw;
  }
}

// Python's state of this thread, while the thread is without the GIL.
inline thread_local PyThreadState* released_state = nullptr;

inline void release_gil() { released_state = PyEval_SaveThread(); }
inline void restore_gil() {
  sleeping_if_ended([] { PyEval_RestoreThread(std::exchange(released_state, nullptr)); });
}

struct WithoutGil {
  WithoutGil() { release_gil(); }
  ~WithoutGil() { restore_gil(); }
  WithoutGil(const WithoutGil&) = delete;
};
using ReleaseGil = py::call_guard<WithoutGil>;

// Runs `action` with the GIL, on a thread that came from Python. A loop's helpers did not.
template <class Action>
auto with_gil(Action action) {
  struct Held {
    const bool taken = released_state != nullptr;
    Held() {
      if (taken) restore_gil();
    }
    ~Held() {
      if (taken) release_gil();
    }
  } const held;
  return sleeping_if_ended(action);
}

// Python code asks for the GIL as it runs. The thread then stops before it frees the arguments.
template <class... Arguments>
py::object call_python(const py::function& function, Arguments&&... arguments) {
  const py::tuple packed = py::make_tuple(std::forward<Arguments>(arguments)...);
  PyObject* const result =
      sleeping_if_ended([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// A Python function for the core to call without the GIL. pybind11's own std::function would take
// the GIL behind `released_state`'s back, and crash if that Python code entered the core again.
template <class Result>
auto callback(const py::function& function) {
  return [&function](auto... arguments) {
    return with_gil([&] { return call_python(function, arguments...).template cast<Result>(); });
  };
}

}  // namespace kernelpath::bindings
