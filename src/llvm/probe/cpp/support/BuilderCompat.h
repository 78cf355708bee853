// The differences between LLVM versions in PassBuilder, whose header is too slow to compile for every part of the probe.
#pragma once

#include "Compat.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Inliner.h"

#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif
#if __has_include("llvm/Transforms/Coroutines/CoroConditionalWrapper.h")
#include "llvm/Transforms/Coroutines/CoroConditionalWrapper.h"
#define PASSLENS_CORO_WRAPPER 1
#endif

namespace llvm {
extern cl::opt<bool> PrintPipelinePasses;
}

namespace PASSLENS_NAMESPACE {
// Calls Visit(Name, Callbacks) for each extension point, named as opt names it.
template <typename Visitor> void forEachExtensionPoint(PassBuilder &Builder, Visitor Visit) {
#define POINT(Name, List) PASSLENS_IF_PRESENT(Builder, List, [&](auto &Callbacks) { Visit(Name, Callbacks); })
  Visit("pipeline-start", Builder.PipelineStartEPCallbacks);
  Visit("pipeline-early-simplification", Builder.PipelineEarlySimplificationEPCallbacks);
  Visit("peephole", Builder.PeepholeEPCallbacks);
  Visit("cgscc-optimizer-late", Builder.CGSCCOptimizerLateEPCallbacks);
  Visit("late-loop-optimizations", Builder.LateLoopOptimizationsEPCallbacks);
  Visit("loop-optimizer-end", Builder.LoopOptimizerEndEPCallbacks);
  Visit("scalar-optimizer-late", Builder.ScalarOptimizerLateEPCallbacks);
  POINT("optimizer-early", OptimizerEarlyEPCallbacks);
  Visit("vectorizer-start", Builder.VectorizerStartEPCallbacks);
  POINT("vectorizer-end", VectorizerEndEPCallbacks);
  Visit("optimizer-last", Builder.OptimizerLastEPCallbacks);
  POINT("full-link-time-optimization-early", FullLinkTimeOptimizationEarlyEPCallbacks);
  POINT("full-link-time-optimization-last", FullLinkTimeOptimizationLastEPCallbacks);
#undef POINT
}

// The same for the callbacks that turn a name in pipeline text into passes.
template <typename Visitor> void forEachParser(PassBuilder &Builder, Visitor Visit) {
  Visit("module", Builder.ModulePipelineParsingCallbacks);
  Visit("cgscc", Builder.CGSCCPipelineParsingCallbacks);
  Visit("function", Builder.FunctionPipelineParsingCallbacks);
  Visit("loop", Builder.LoopPipelineParsingCallbacks);
}

// Calls Visit(Manager) on the contents of a wrapper that LLVM 14 lacks.
template <typename Visitor>
void visitCoroutineWrapper(StringRef Class, void *Wrapper, Visitor Visit) {
#ifdef PASSLENS_CORO_WRAPPER
  if (Class == "CoroConditionalWrapper")
    Visit(static_cast<CoroConditionalWrapper *>(Wrapper)->PM);
#else
  (void)Class, (void)Wrapper, (void)Visit;
#endif
}

// Empty where LLVM has no fat LTO.
inline ModulePassManager buildFatPipeline(PassBuilder &Builder, OptimizationLevel Level, bool IsThin) {
  ModulePassManager Built;
  PASSLENS_IF_PRESENT(Builder, buildFatLTODefaultPipeline(Level, IsThin, true), [&](ModulePassManager Passes) { Built = std::move(Passes); });
  return Built;
}

// By the character after -O. An LLVM without size levels runs O2 for them.
inline OptimizationLevel levelNamed(char Name) {
  OptimizationLevel Level = Name == '0'   ? OptimizationLevel::O0
                            : Name == '1' ? OptimizationLevel::O1
                            : Name == '3' ? OptimizationLevel::O3
                                          : OptimizationLevel::O2;
  PASSLENS_IF_PRESENT(Level, Os, [&](OptimizationLevel Small) { Level = Name == 's' ? Small : Level; });
  PASSLENS_IF_PRESENT(Level, Oz, [&](OptimizationLevel Smallest) { Level = Name == 'z' ? Smallest : Level; });
  return Level;
}

inline bool hasPreCodeGenHook(const PassPluginLibraryInfo &Info) {
  bool HasHook = false;
  PASSLENS_IF_PRESENT(Info, PreCodeGenCallback, [&](auto Hook) { HasHook = Info.APIVersion >= 2 && Hook; });
  return HasHook;
}
} // namespace
