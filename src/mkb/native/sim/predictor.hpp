// A branch predictor in the manner of TAGE. It predicts the next basic block, and so covers indirect jumps and returns.
#pragma once

#include <cstdint>

namespace mkb::sim {

class Predictor {
 public:
  Predictor() {
    for (Table& table : tables_) {
      for (int i = 0; i < table.length; ++i) table.oldest_weight *= kMultiplier;
    }
  }

  // Returns whether `block` was the one predicted, and learns from it. Blocks are numbered from 1.
  bool predicted(uint32_t block) {
    int provider = -1;  // The table with the longest history that is sure of itself.
    for (int i = 0; i < kTables; ++i) {
      if (tables_[i].look_up() && (provider < 0 || tables_[i].entry->confidence > 0)) provider = i;
    }
    const bool right = provider >= 0 && tables_[provider].entry->next == block;
    bool wants_entry = !right;
    for (int i = 0; i < kTables; ++i) {
      Table& table = tables_[i];
      if (table.entry->tag == table.tag) {
        table.entry->learn(block);
      } else if (wants_entry && i > provider) {
        wants_entry = !table.claim(block);
      }
      table.history = table.history * kMultiplier + block - table.oldest_weight * recent_[uint8_t(now_ - table.length)];
    }
    recent_[now_++] = block;
    return right;
  }

 private:
  static constexpr int kTables = 4, kIndexBits = 11, kMostConfidence = 3;
  static constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15;

  struct Entry {
    uint32_t tag, next;
    int confidence;

    void learn(uint32_t block) {
      if (next == block) {
        confidence += confidence < kMostConfidence;
      } else if (confidence > 0) {
        --confidence;
      } else {
        next = block;
      }
    }
  };

  struct Table {
    int length;
    uint64_t history = 0;  // A rolling hash of the last `length` blocks.
    uint64_t oldest_weight = 1;
    Entry* entry = nullptr;  // Where the history leads, and the tag that it would have there.
    uint32_t tag = 0;
    Entry entries[1 << kIndexBits] = {};

    bool look_up() {
      const uint64_t mixed = (history ^ history >> 29) * kMultiplier;
      entry = &entries[mixed >> (64 - kIndexBits)];
      tag = uint32_t(mixed >> 16) | 1;
      return entry->tag == tag;
    }

    // Takes the entry from another history, or else wears it down.
    bool claim(uint32_t block) {
      if (entry->confidence-- > 0) return false;
      *entry = {tag, block, 0};
      return true;
    }
  };

  Table tables_[kTables] = {{1}, {6}, {24}, {96}};
  uint32_t recent_[256] = {};
  uint8_t now_ = 0;
};

}  // namespace mkb::sim
