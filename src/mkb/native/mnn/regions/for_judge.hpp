// How the judge's worker, which has none of MNN's headers, runs a tuned model with the code that an app gets.
#pragma once

#include <string>

namespace mkb::regions {

// The library of for_judge.cpp gives this as `mkb_for_judge`. Each function may throw.
struct ForJudge {
  void (*install)();
  std::string (*load)(const char* model, const char* kernels);  // Opens two files, and returns the graph for MNN.
  void (*check_kernels_ran)();
};

}  // namespace mkb::regions
