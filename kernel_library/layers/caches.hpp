// The sizes of cache that the layers cut their work for. Any values are correct, and `mkb optimize` searches them.
#pragma once

#include <cstdint>

namespace kernels::layers {

constexpr int64_t kSecondCacheKiB = 512;  // tune: 128, 256, 512, 1024, 2048
constexpr int64_t kFirstCacheKiB = 32;    // tune: 16, 32, 64, 128

constexpr int64_t kFirstCacheBytes = kFirstCacheKiB * 1024, kSecondCacheBytes = kSecondCacheKiB * 1024;

}  // namespace kernels::layers
