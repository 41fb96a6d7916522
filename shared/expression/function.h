#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "shared/expression/evaluation.h"

namespace rollway::expression {

constexpr size_t kMaxArguments = 4;

// What a function is called with. The arguments fit its parameters, and a receiver is the first.
struct Call {
  Datum operator[](size_t index) const { return arguments[index]; }
  std::string_view text(size_t index) const { return arguments[index].text(); }
  template <typename T>
  const T& prepared_as() const {
    return *static_cast<const T*>(prepared);
  }

  Evaluation& evaluation;
  const Datum* arguments;
  size_t size;
  const void* prepared;
};

// Work on some arguments that is done once if they are constant, such as compiling a regex.
struct Preparation {
  // Throws Error.
  std::shared_ptr<const void> (*prepare)(std::span<const Datum> arguments);
  unsigned arguments;  // a bit for each that it reads
  // The reason if it throws for an event. Without one, the arguments must be constant.
  const char* failure = nullptr;
};

// Marks a parameter, and so all after it, as one that may be left out.
constexpr Kinds kOptional = 1U << 15;

// One overload of a function or an operator.
struct Function {
  enum Flags : uint8_t {
    kGlobal = 1,  // called as f(a, b)
    kMethod = 2,  // called as a.f(b)
    // Its work does not grow with the event. Any other is charged for the size of its arguments.
    kLight = 4,
    kUsesEvent = 8,
    // The checker considers it only for an argument whose type is not known.
    kLenient = 16,
  };

  const char* name;
  uint8_t flags;
  std::array<Kinds, kMaxArguments> parameters;
  Kinds result;
  Datum (*run)(const Call& call);
  const Preparation* preparation = nullptr;
};

constexpr uint8_t kGlobal = Function::kGlobal;
constexpr uint8_t kMethod = Function::kMethod;
constexpr uint8_t kLightGlobal = Function::kGlobal | Function::kLight;
constexpr uint8_t kLightMethod = Function::kMethod | Function::kLight;

// Each is a file in functions/. Of the overloads that fit, the first is called.
std::span<const Function> arithmetic_functions();
std::span<const Function> collection_functions();
std::span<const Function> conversion_functions();
std::span<const Function> encoding_functions();
std::span<const Function> math_functions();
std::span<const Function> network_functions();
std::span<const Function> regex_functions();
std::span<const Function> string_functions();
std::span<const Function> time_functions();

inline std::array<std::span<const Function>, 9> function_families() {
  return {arithmetic_functions(), collection_functions(), conversion_functions(),
          encoding_functions(),   math_functions(),       network_functions(),
          regex_functions(),      string_functions(),     time_functions()};
}

}  // namespace rollway::expression
