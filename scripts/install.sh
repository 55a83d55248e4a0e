# Sourced by the other scripts. `install_project TARGET` checks the tools, creates the virtual
# environment, installs TARGET into it and sets $python.
#
# PYTHON picks the interpreter, CXX the compiler and KERNELPATH_VENV the environment's folder.

fail() {
  echo "error: $*" >&2
  exit 1
}

check_python() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
    fail "Python 3.10 or later is needed, and '$1' is missing or older. Set PYTHON to pick another."
  "$1" -c 'import os, sys, sysconfig
sys.exit(not os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")))' ||
    fail "Python's headers are missing. On Debian or Ubuntu: apt-get install python3-dev"
}

check_compiler() {
  local compiler hint
  read -ra compiler <<<"${CXX:-c++}"
  hint="On Debian or Ubuntu: apt-get install g++. On macOS: xcode-select --install."
  command -v "${compiler[0]}" >/dev/null ||
    fail "a C++20 compiler is needed, and '${compiler[0]}' was not found. $hint Or set CXX."
  printf '#include <concepts>\n#include <span>\nstatic_assert(std::integral<int>);\n' |
    "${compiler[@]}" -std=c++20 -fsyntax-only -x c++ - ||
    fail "'${compiler[*]}' cannot compile C++20. Set CXX to a newer compiler."
}

install_project() {
  local base=${PYTHON:-python3} venv=${KERNELPATH_VENV:-.venv}
  check_python "$base"
  check_compiler
  python=$venv/bin/python
  if ! "$python" -m pip --version >/dev/null 2>&1; then
    "$base" -m venv "$venv" ||
      fail "could not create $venv. On Debian or Ubuntu: apt-get install python3-venv"
  fi
  echo "Building kernelpath into $venv. This takes a few minutes." >&2
  "$python" -m pip install --quiet "$1"
}
