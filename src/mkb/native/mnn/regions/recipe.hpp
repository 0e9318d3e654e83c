// Makes one of MNN's models again from a tuned file's weights, as engines/mnn/regions/recipes.py prescribes.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "protocol/wire.hpp"
#include "regions/model_bytes.hpp"

namespace mkb::regions {

// A run of the model's bytes, which is made from a matrix in the file.
struct Piece {
  enum Change : int64_t { kNone, kFlush, kFlipSign, kSwapHalves };  // What is done to each element.

  int64_t place, rows, columns, element_bytes;
  bool transposed;
  Change change;
  int64_t factors;  // The place of a float for each row, by which it is multiplied before it is flushed, or 0.

  static Piece read(Reader& in) {
    const Piece piece{in.integer(), in.integer(),         in.integer(), in.integer(),
                      in.flag(),    Change{in.integer()}, in.integer()};
    if (uint64_t(piece.rows | piece.columns) > INT32_MAX ||
        !(piece.element_bytes == 4 || (piece.element_bytes == 1 && piece.change != kFlush))) {
      throw std::runtime_error("the tuned model is damaged");
    }
    return piece;
  }

  uint64_t bytes() const { return uint64_t(rows * columns) * element_bytes; }

  void append_to(std::string& model, const ModelBytes& file) const {
    const std::string_view matrix = file.part(place, bytes());
    model += matrix;
    char* made = model.data() + model.size() - bytes();
    if (transposed) element_bytes == 4 ? transpose<4>(matrix.data(), made) : transpose<1>(matrix.data(), made);
    uint8_t* const first = reinterpret_cast<uint8_t*>(made);
    if (change == kFlipSign) std::for_each(first, first + bytes(), [](uint8_t& byte) { byte ^= 128; });
    if (change == kSwapHalves)
      std::for_each(first, first + bytes(), [](uint8_t& byte) { byte = byte << 4 | byte >> 4; });
    if (change == kFlush) scale_and_flush(made, factors ? file.part(factors, rows * sizeof(float)).data() : nullptr);
    file.page_out(matrix);
  }

 private:
  template <int Bytes>
  void transpose(const char* from, char* to) const {
    constexpr int64_t kBand = 16;
    for (int64_t first = 0; first < rows; first += kBand) {
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = first; row < std::min(first + kBand, rows); ++row) {
          std::memcpy(to + (column * rows + row) * Bytes, from + (row * columns + column) * Bytes, Bytes);
        }
      }
    }
  }

  void scale_and_flush(char* floats, const char* row_factors) const {
    for (int64_t row = 0; row < rows; ++row) {
      float factor = 1, value;
      if (row_factors) std::memcpy(&factor, row_factors + row * sizeof factor, sizeof factor);
      for (int64_t column = 0; column < columns; ++column, floats += sizeof value) {
        std::memcpy(&value, floats, sizeof value);
        value *= factor;
        if (std::fabs(value) < FLT_MIN) value = 0;
        std::memcpy(floats, &value, sizeof value);
      }
    }
  }
};

struct Recipe {
  std::vector<Piece> pieces;

  static Recipe read(Reader& in) { return {in.list(Piece::read)}; }

  std::string made_from(const ModelBytes& file) const {
    size_t size = 0;
    for (const Piece& piece : pieces) size += file.part(piece.place, piece.bytes()).size();
    std::string model;
    model.reserve(size);
    for (const Piece& piece : pieces) piece.append_to(model, file);
    return model;
  }
};

}  // namespace mkb::regions
