// Uses the DLL as Python would: from threads of Windows' own that then end, and from the main one.
// A destructor that waits for a helper under the loader's lock makes it hang.
#include <windows.h>

#include <cstdio>

namespace {

int (*meet)();
DWORD WINAPI call(void*) { return meet(); }

}  // namespace

int main() {
  meet = reinterpret_cast<int (*)()>(GetProcAddress(LoadLibraryA("library.dll"), "meet"));
  if (!meet) return 2;
  for (int round = 0; round < 100; ++round) {
    const HANDLE caller = CreateThread(nullptr, 0, call, nullptr, 0, nullptr);
    DWORD threads = 0;
    WaitForSingleObject(caller, INFINITE);
    if (!GetExitCodeThread(caller, &threads) || threads < 2) return 1;
    CloseHandle(caller);
  }
  std::printf("100 callers came and went, and the main thread has %d threads\n", meet());
}
