// The heart of every matrix product: a tile of the result that stays in registers while the depth goes by.
// Both headers define kTileRows and multiply(const Multiplication&).
#pragma once

#ifdef __aarch64__
#include "lane_tiles.hpp"
#else
#include "splat_tiles.hpp"
#endif
