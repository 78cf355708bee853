// A faulty plugin. It swaps the operands of each multiplication, and then tells the pass manager
// that it has changed nothing.

#include "example.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

struct QuietPass : PassInfoMixin<QuietPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (Instruction &I : instructions(F))
      if (I.getOpcode() == Instruction::Mul)
        cast<BinaryOperator>(I).swapOperands();
    return PreservedAnalyses::all();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "quiet", "1", [](PassBuilder &Builder) {
            registerByName<QuietPass>(Builder, "quiet");
            Builder.registerVectorizerStartEPCallback(
                [](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(QuietPass()); });
          }};
}
