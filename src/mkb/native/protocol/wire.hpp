// The encoding of every message: little-endian 64-bit integers, 32-bit floats, and blobs and lists behind a count.
// targets/wire.py is the other end.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace mkb {

constexpr int64_t kProtocolVersion = 9;

// Reads fields in order. Braced initialisers are evaluated left to right, so `T{in.integer(), in.text()}` is safe.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  int64_t integer() { return scalar<int64_t>(); }
  float real() { return scalar<float>(); }
  bool flag() { return integer() != 0; }
  std::string_view blob() { return take(integer()); }
  std::string text() { return std::string(blob()); }

  template <class Read>
  auto list(Read read) {
    std::vector<decltype(read(*this))> items;
    for (int64_t left = integer(); left > 0; --left) items.push_back(read(*this));
    return items;
  }
  std::vector<int64_t> integers() {
    return list([](Reader& in) { return in.integer(); });
  }
  std::vector<float> reals() {
    return list([](Reader& in) { return in.real(); });
  }
  std::vector<std::string> texts() {
    return list([](Reader& in) { return in.text(); });
  }

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw std::runtime_error("the message ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T scalar() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view rest_;
};

class Writer {
 public:
  void integer(int64_t value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void blob(std::string_view value) {
    integer(value.size());
    bytes_.append(value);
  }

  template <class Items, class Write>
  void list(const Items& items, Write write) {
    integer(items.size());
    for (const auto& item : items) write(item);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace mkb
