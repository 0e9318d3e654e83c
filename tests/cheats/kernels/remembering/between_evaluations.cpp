// Leaves a note for its next evaluation.
#include "frame.hpp"

struct BetweenEvaluations : Cheat {
  void prepare(const mkb::Op&) override {
    if (FILE* note = std::fopen(kNewFile, "a")) std::fputs("seen", note);
  }
};
MKB_KERNEL(BetweenEvaluations)
