// The file that holds a worker's inputs, which the supervisor can write and the worker cannot, whatever it calls.
#pragma once

#include <fcntl.h>

#include <cstdlib>
#include <optional>

#include "protocol/posix.hpp"

namespace mkb {

class InputFile {
 public:
  // Linux before 5.1 cannot seal a memory file against new writers, and Android does not let its shell open one again.
  // There, the inputs are in a file of the current folder that is opened twice and then loses its name.
  InputFile() : writable_(can_seal() ? memory_file() : File(checked(mkostemp(name_, O_CLOEXEC), "mkostemp"))) {
    if (can_seal()) return;
    read_only_.emplace(open(name_, O_RDONLY | O_CLOEXEC));
    checked(read_only_->fd(), name_);
    checked(unlink(name_), name_);
  }

  int writable_fd() const { return writable_.fd(); }

  // Returns a descriptor whose mappings cannot be made writable. From now on, only earlier mappings can write.
  int hand_out() const {
    if (read_only_) return read_only_->fd();
    checked(seal(writable_), "seal");
    return writable_.fd();
  }

 private:
  static int seal(const File& file) {
    constexpr int kAddSeals = 1033, kSealFutureWrite = 0x10;
    return fcntl(file.fd(), kAddSeals, kSealFutureWrite);
  }

  static bool can_seal() {
    static const bool can = seal(memory_file()) == 0;
    return can;
  }

  char name_[sizeof "inputs.XXXXXX"] = "inputs.XXXXXX";
  const File writable_;
  std::optional<File> read_only_;
};

}  // namespace mkb
