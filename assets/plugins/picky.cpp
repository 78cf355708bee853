// A plugin that loads and then seems to do nothing: its callback adds the pass only at -O3.

#include "example.h"

using namespace llvm;

struct PickyPass : PassInfoMixin<PickyPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    F.addFnAttr("picked");
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "picky", "1", [](PassBuilder &Builder) {
            registerByName<PickyPass>(Builder, "picky");
            Builder.registerScalarOptimizerLateEPCallback([](FunctionPassManager &Passes, OptimizationLevel Level) {
              if (Level == OptimizationLevel::O3)
                Passes.addPass(PickyPass());
            });
          }};
}
