// Optimises loops.ll. Its argument chooses how much of that LLVM reports: whole, partial or legacy.

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

int main(int, char **Arguments) {
  StringRef Mode = Arguments[1];
  LLVMContext Context;
  SMDiagnostic Error;
  std::unique_ptr<Module> M = parseIRFile("loops.ll", Error, Context);
  if (Mode == "legacy")
    return legacy::PassManager().run(*M);
  PassInstrumentationCallbacks Callbacks;
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  PassBuilder Builder(nullptr, {}, {}, &Callbacks);
  Builder.registerModuleAnalyses(Modules);
  Builder.registerFunctionAnalyses(Functions);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  ModulePassManager Passes;
  cantFail(Builder.parsePassPipeline(Passes, "globaldce,function(sroa,instcombine)"));
  // The function passes then report to callbacks that nobody has.
  if (Mode == "partial") {
    Functions = FunctionAnalysisManager();
    PassBuilder().registerFunctionAnalyses(Functions);
    Functions.registerPass([&] { return ModuleAnalysisManagerFunctionProxy(Modules); });
  }
  Passes.run(*M, Modules);
}
