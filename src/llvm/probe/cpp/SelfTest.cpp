// Optimises a module with the probe attached. It serves for a libLLVM that comes without opt, as rustc's does.

#include "steps/Attach.h"
#include "support/Settings.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"
#include <unistd.h>

namespace PASSLENS_NAMESPACE {
inline bool optimiseForSelfTest(const char *Path) {
  LLVMContext Context;
  SMDiagnostic Problem;
  std::unique_ptr<Module> Input = parseIRFile(Path, Problem, Context);
  PassInstrumentationCallbacks Events;
  PassBuilder Builder(nullptr, PipelineTuningOptions(), decltype(Builder.PGOOpt)(), &Events);
  attachProbe(Builder);
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Components);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  if (Input)
    Builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2).run(*Input, Modules);
  return Input != nullptr;
}

[[gnu::used]] const bool IsSelfTest = setting("SELF_TEST") && (_exit(!optimiseForSelfTest(setting("SELF_TEST"))), true);
} // namespace
