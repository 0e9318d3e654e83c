// A model's file in memory: mapped, so that only what is read counts, or else copied.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "regions/description.hpp"

namespace mkb::regions {

class ModelBytes final : public Constants {
 public:
  explicit ModelBytes(const char* path) : is_file_(true) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0) {
      size_ = status.st_size;
      start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, fd, 0);
    }
    const int error = errno;
    if (fd >= 0) close(fd);
    if (start_ == MAP_FAILED) throw std::system_error(error, std::generic_category(), path);
  }

  explicit ModelBytes(std::string_view bytes) : is_file_(false), size_(bytes.size()) {
    start_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start_ == MAP_FAILED) throw std::bad_alloc();
    std::memcpy(start_, bytes.data(), size_);
  }

  ModelBytes(const ModelBytes&) = delete;
  ~ModelBytes() { munmap(start_, size_); }

  std::string_view all() const { return {static_cast<const char*>(start_), size_}; }

  std::string_view part(uint64_t place, uint64_t count) const override {
    if (place > size_ || count > size_ - place) throw std::runtime_error("the tuned model is damaged");
    return all().substr(place, count);
  }

  // Gives a part's memory back to the system. It is read from the file again if it is needed again.
  void page_out(std::string_view part) const override {
    const uintptr_t start = reinterpret_cast<uintptr_t>(part.data()), before = start % sysconf(_SC_PAGESIZE);
    if (is_file_) madvise(reinterpret_cast<void*>(start - before), before + part.size(), MADV_DONTNEED);
  }

 private:
  const bool is_file_;
  size_t size_ = 0;
  void* start_ = MAP_FAILED;
};

}  // namespace mkb::regions
