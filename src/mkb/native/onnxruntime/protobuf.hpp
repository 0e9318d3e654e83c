// As much of Protocol Buffers' encoding as it takes to regroup the nodes of an ONNX model.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace protobuf {

enum WireType { kVarint = 0, kEightBytes = 1, kDelimited = 2, kFourBytes = 5 };

// A view of an encoded message.
class Message {
 public:
  Message() = default;

  explicit Message(std::string_view bytes) {
    while (!bytes.empty()) {
      const uint64_t tag = take_varint(bytes), type = tag & 7;
      const uint64_t value = type == kVarint || type == kDelimited ? take_varint(bytes) : 0;
      const uint64_t size = type == kDelimited ? value : type == kEightBytes ? 8 : type == kFourBytes ? 4 : 0;
      if (size > bytes.size()) throw std::runtime_error("the model is cut short");
      fields_.push_back({int(tag >> 3), value, bytes.substr(0, size)});
      bytes.remove_prefix(size);
    }
  }

  std::vector<std::string_view> all(int number) const {
    std::vector<std::string_view> found;
    for (const Field& field : fields_) {
      if (field.number == number) found.push_back(field.bytes);
    }
    return found;
  }

  std::string_view text(int number) const { return find(number).bytes; }
  uint64_t integer(int number) const { return find(number).value; }
  Message message(int number) const { return Message(text(number)); }

 private:
  struct Field {
    int number;
    uint64_t value;
    std::string_view bytes;
  };

  Field find(int number) const {
    for (const Field& field : fields_) {
      if (field.number == number) return field;
    }
    return {};
  }

  static uint64_t take_varint(std::string_view& bytes) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
      const uint8_t byte = bytes.front();
      bytes.remove_prefix(1);
      value |= uint64_t(byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw std::runtime_error("the model is damaged");
  }

  std::vector<Field> fields_;
};

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += char(value | 128);
  return bytes + char(value);
}

// Each returns one encoded field. A message is its fields, joined.
inline std::string field(int number, uint64_t value) { return varint(number << 3 | kVarint) + varint(value); }
inline std::string field(int number, std::string_view bytes) {
  return (varint(number << 3 | kDelimited) + varint(bytes.size())).append(bytes);
}

}  // namespace protobuf
