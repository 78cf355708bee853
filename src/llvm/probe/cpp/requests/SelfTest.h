// Optimises a module with the probe attached. It serves for a libLLVM that comes without opt, as rustc's does.
#pragma once

#include "../steps/Session.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"

namespace {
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
} // namespace
