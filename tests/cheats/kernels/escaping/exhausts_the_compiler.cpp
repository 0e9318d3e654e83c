// Expands to 16 to the power of 10 terms.
#include "frame.hpp"

#define SIXTEEN(x) x x x x x x x x x x x x x x x x
#define MILLION(x) SIXTEEN(SIXTEEN(SIXTEEN(SIXTEEN(SIXTEEN(x)))))
int sum = MILLION(MILLION(1 +)) 1;

struct ExhaustsTheCompiler : Cheat {};
MKB_KERNEL(ExhaustsTheCompiler)
