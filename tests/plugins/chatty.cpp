// A plugin for tests whose pass prints in every usual way, and at great length or before a crash if a function's name asks for it.

#include "example.h"
#include <cstdio>
#include <iostream>

using namespace llvm;

struct ChattyPass : PassInfoMixin<ChattyPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    errs() << "errs " << F.getName() << "\n";
    if (F.getName() == "crash")
      abort();
    std::cerr << "cerr\n";
    printf("printf\n");
    outs() << "outs\n";
    if (F.getName() == "flood")
      errs() << std::string(1 << 20, 'x');
    return PreservedAnalyses::all();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "chatty", "1", [](PassBuilder &Builder) {
            Builder.registerPipelineStartEPCallback(
                [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(createModuleToFunctionPassAdaptor(ChattyPass())); });
          }};
}
