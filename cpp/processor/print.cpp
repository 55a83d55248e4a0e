// For a build that serves only the processor that it is made on.
#include <cstdio>

#include "sets.hpp"

int main() { std::printf("%s", supported_instruction_sets()); }
