#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <type_traits>

#include "shared/base/error.h"

namespace rollway::protocols::otlp {

// Reads the fields of one Protobuf message from untrusted bytes. Where protozero would assert on a field's
// type or throw exceptions of its own, this throws Error. Include it only from .cc files.
class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  // Moves to the next field, past this one if it was not read. Returns false at the end.
  bool next() {
    return checked([this] {
      if (is_unread_) reader_.skip();
      return is_unread_ = reader_.next();
    });
  }

  uint32_t tag() const { return reader_.tag(); }

  // A string, bytes or a message. It views the input.
  std::string_view bytes() {
    const protozero::data_view view = read(Wire::length_delimited, [this] { return reader_.get_view(); });
    return {view.data(), view.size()};
  }
  uint64_t varint() {
    return read(Wire::varint, [this] { return reader_.get_uint64(); });
  }
  uint64_t fixed64() {
    return read(Wire::fixed64, [this] { return reader_.get_fixed64(); });
  }
  uint32_t fixed32() {
    return read(Wire::fixed32, [this] { return reader_.get_fixed32(); });
  }

 private:
  using Wire = protozero::pbf_wire_type;

  template <typename Action>
  static std::invoke_result_t<Action> checked(Action action) {
    try {
      return action();
    } catch (const protozero::end_of_buffer_exception&) {
      throw Error("the data is not Protobuf: a field runs past the end of its message");
    } catch (const protozero::exception&) {
      throw Error("the data is not Protobuf: a field has an invalid tag or number");
    }
  }

  template <typename Action>
  std::invoke_result_t<Action> read(Wire type, Action action) {
    if (reader_.wire_type() != type)
      throw Error("the data is not OTLP's logs: field {} of a message has the wrong type", tag());
    is_unread_ = false;
    return checked(action);
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

}  // namespace rollway::protocols::otlp
