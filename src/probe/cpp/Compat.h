// Every difference between LLVM 14 and 22 that the probe has to know of.
#pragma once

#include "llvm/ADT/StringExtras.h"
// This must precede <link.h>, whose macros have the names of its constants.
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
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
#if LLVM_VERSION_MAJOR >= 19
#include "llvm/IR/DebugProgramInstruction.h"
#endif

// Whether opt can run the legacy pass manager, and whether that has extension points.
#define PASSLENS_LEGACY_OPTIMISER (LLVM_VERSION_MAJOR <= 16)
#define PASSLENS_LEGACY_POINTS (LLVM_VERSION_MAJOR <= 15)

namespace llvm {
extern cl::opt<bool> PrintPipelinePasses;
}

namespace {
using namespace llvm;

// Calls Visit(Name, Callbacks) for each extension point, named as opt names it.
template <typename Visitor> void forEachExtensionPoint(PassBuilder &Builder, Visitor Visit) {
  Visit("pipeline-start", Builder.PipelineStartEPCallbacks);
  Visit("pipeline-early-simplification", Builder.PipelineEarlySimplificationEPCallbacks);
  Visit("peephole", Builder.PeepholeEPCallbacks);
  Visit("cgscc-optimizer-late", Builder.CGSCCOptimizerLateEPCallbacks);
  Visit("late-loop-optimizations", Builder.LateLoopOptimizationsEPCallbacks);
  Visit("loop-optimizer-end", Builder.LoopOptimizerEndEPCallbacks);
  Visit("scalar-optimizer-late", Builder.ScalarOptimizerLateEPCallbacks);
#if LLVM_VERSION_MAJOR >= 15
  Visit("optimizer-early", Builder.OptimizerEarlyEPCallbacks);
#endif
  Visit("vectorizer-start", Builder.VectorizerStartEPCallbacks);
#if LLVM_VERSION_MAJOR >= 20
  Visit("vectorizer-end", Builder.VectorizerEndEPCallbacks);
#endif
  Visit("optimizer-last", Builder.OptimizerLastEPCallbacks);
#if LLVM_VERSION_MAJOR >= 15
  Visit("full-link-time-optimization-early", Builder.FullLinkTimeOptimizationEarlyEPCallbacks);
  Visit("full-link-time-optimization-last", Builder.FullLinkTimeOptimizationLastEPCallbacks);
#endif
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

// clang asks for one from LLVM 18 on.
inline ModulePassManager buildFatPipeline(PassBuilder &Builder, OptimizationLevel Level, bool IsThin) {
#if LLVM_VERSION_MAJOR >= 18
  return Builder.buildFatLTODefaultPipeline(Level, IsThin, true);
#else
  return (void)Builder, (void)Level, (void)IsThin, ModulePassManager();
#endif
}

inline bool startsWith(StringRef Text, StringRef Prefix) { return Text.consume_front(Prefix); }
inline bool endsWith(StringRef Text, StringRef Suffix) { return Text.consume_back(Suffix); }

// The unit of IR that an event is about, if it is of this type.
template <typename Unit> const Unit *unitIn(const Any &IR) {
#if LLVM_VERSION_MAJOR < 16
  if (!any_isa<const Unit *>(IR))
    return nullptr;
#endif
  const auto *Found = any_cast<const Unit *>(&IR);
  return Found ? *Found : nullptr;
}

inline bool hasPreCodeGenHook(const PassPluginLibraryInfo &Info) {
#if LLVM_PLUGIN_API_VERSION >= 2
  return Info.APIVersion >= 2 && Info.PreCodeGenCallback;
#else
  return (void)Info, false;
#endif
}

// Hosts from LLVM 18 ask the context's current handler whether there was an error.
template <typename Handler> void carryErrors(const DiagnosticHandler &From, Handler &To) {
#if LLVM_VERSION_MAJOR >= 18
  To.HasErrors |= From.HasErrors;
#else
  (void)From, (void)To;
#endif
}

#if LLVM_VERSION_MAJOR >= 18
constexpr CodeGenFileType AssemblyFileType = CodeGenFileType::AssemblyFile, ObjectFileType = CodeGenFileType::ObjectFile;
#else
constexpr CodeGenFileType AssemblyFileType = CGFT_AssemblyFile, ObjectFileType = CGFT_ObjectFile;
#endif

inline std::string tripleOf(const Module &M) { return Triple(M.getTargetTriple()).str(); }

#if LLVM_VERSION_MAJOR >= 19
using DebugRecord = DbgRecord;

template <typename Visitor> void forEachDebugRecord(const Instruction &I, Visitor Visit) {
  if (I.DebugMarker)
    for (const DbgRecord &Record : I.getDbgRecordRange())
      Visit(Record);
}

// Calls Visit(Metadata) for each part of the record, and returns its kind.
template <typename Visitor> unsigned forEachPart(const DbgRecord &Record, Visitor Visit) {
  unsigned Kind = 0;
  if (const auto *Variable = dyn_cast<DbgVariableRecord>(&Record)) {
    Kind = 1 + static_cast<unsigned>(Variable->getType());
    Visit(Variable->getRawLocation());
    Visit(Variable->getRawVariable());
    Visit(Variable->getRawExpression());
    if (Variable->isDbgAssign()) {
      Visit(Variable->getRawAssignID());
      Visit(Variable->getRawAddress());
      Visit(Variable->getRawAddressExpression());
    }
  } else {
    Visit(cast<DbgLabelRecord>(Record).getRawLabel());
  }
  Visit(Record.getDebugLoc().getAsMDNode());
  return Kind;
}
#else
// Up to LLVM 18 debug records are calls, which need no handling of their own.
struct DebugRecord {
  void print(raw_ostream &, ModuleSlotTracker &, bool) const {}
};
template <typename Visitor> void forEachDebugRecord(const Instruction &, Visitor) {}
template <typename Visitor> unsigned forEachPart(const DebugRecord &, Visitor) { return 0; }
#endif
} // namespace
