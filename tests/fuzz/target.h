#pragma once

#include <string>
#include <string_view>
#include <vector>

// Each file in targets/ defines these two functions for one parser. ops/fuzz runs it under libFuzzer, and
// the unit tests replay its seeds, some damaged copies of them, and the files in findings/NAME/.
namespace rollway {

// Valid inputs, for the fuzzer to start from. fuzz() must accept each without throwing.
std::vector<std::string> fuzz_seeds();

// May throw Error to refuse the input. Any other exception, a crash, a hang or a failed ROLLWAY_CHECK is a
// finding. It keeps nothing from one call to the next.
void fuzz(std::string_view input);

// Calls fuzz(), and returns whether it accepted the input.
bool try_fuzz(std::string_view input);

}  // namespace rollway
