// A faulty plugin. It saves each function's result in a global, but does so on entry, before the
// result has been computed. opt notices only later, and does not say which pass did it.

#include "example.h"

using namespace llvm;

struct CarelessPass : PassInfoMixin<CarelessPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (BasicBlock &Block : F) {
      auto *Return = dyn_cast<ReturnInst>(Block.getTerminator());
      Value *Result = Return ? Return->getReturnValue() : nullptr;
      if (!Result)
        continue;
      IRBuilder<> Build(&F.getEntryBlock().front());
      Build.CreateStore(Result, F.getParent()->getOrInsertGlobal((F.getName() + ".result").str(), Result->getType()));
    }
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "careless", "1", [](PassBuilder &Builder) {
            registerByName<CarelessPass>(Builder, "careless");
            Builder.registerVectorizerStartEPCallback(
                [](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(CarelessPass()); });
          }};
}
