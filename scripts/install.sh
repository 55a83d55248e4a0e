# Sourced by the other scripts. `install_project TARGET SETS` checks the tools, creates the virtual
# environment, installs TARGET into it with those instruction sets, and sets $python.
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

# The build stays in the environment's folder, so a later call compiles only what is new.
install_project() {
  local base=${PYTHON:-python3} venv=${KERNELPATH_VENV:-.venv} tools
  check_python "$base"
  check_compiler
  python=$venv/bin/python
  if ! "$python" -m pip --version >/dev/null 2>&1; then
    "$base" -m venv "$venv" ||
      fail "could not create $venv. On Debian or Ubuntu: apt-get install python3-venv"
  fi
  venv=$(cd "$venv" && pwd)
  echo "Installing the build tools into $venv." >&2
  read -ra tools <<<"$(sed -n 's/^requires = \[\(.*\)\]/\1/p' pyproject.toml | tr -d '",')"
  "$python" -m pip install --quiet "${tools[@]}" cmake ninja
  PATH=$venv/bin:$PATH "$python" -m pip install --verbose --no-build-isolation \
    --config-settings build-dir="$venv/build" --config-settings cmake.define.KERNELPATH_SETS="$2" \
    "$1" 2>&1 | tee "$venv/install.log" | show_progress >&2 ||
    fail "$(tail -n 40 "$venv/install.log")"$'\n'"The build failed. All of its output is in $venv/install.log."
}

show_progress() {
  local line
  while read -r line; do
    if [[ $line =~ ^\[([0-9]+)/([0-9]+)\]\ (Building|Linking) ]]; then
      printf '\rCompiling: step %d of %d' "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
    elif [[ $line == "Installing collected"* ]]; then
      printf '\nInstalling the packages.\n'
    fi
  done
}
