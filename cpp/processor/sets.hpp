// The instruction sets that this processor can run, with the best last.
#pragma once

// The compiler's test covers the operating system too: it reads which registers are saved.
inline const char* supported_instruction_sets() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return "baseline";
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return has_avx512 ? "baseline avx2 avx512" : "baseline avx2";
#else
  return "baseline";
#endif
}
