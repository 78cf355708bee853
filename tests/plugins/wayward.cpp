// A plugin for tests. -wayward-at says where it registers, and -wayward what its pass does.

#include "example.h"
#include "llvm/IR/NoFolder.h"
#include "llvm/Transforms/Utils/InstructionNamer.h"
#include <csignal>

using namespace llvm;

static cl::opt<std::string> Where("wayward-at", cl::init("vectorizer"), cl::desc("Where the plugin registers"));
static cl::opt<std::string> Deed("wayward", cl::desc("What the pass does"));

// Valid again once anything deletes dead code.
static void useBeforeDefinition(Function &F) {
  IRBuilder<NoFolder> Build(&F.getEntryBlock().front());
  auto *Early = cast<Instruction>(Build.CreateAdd(Build.getInt32(1), Build.getInt32(2)));
  Early->setOperand(0, Build.CreateAdd(Build.getInt32(3), Build.getInt32(4)));
}

struct WaywardPass : PassInfoMixin<WaywardPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (Deed == "look")
      return PreservedAnalyses::all();
    F.addFnAttr("wayward");
    if (Deed == "crash")
      raise(SIGSEGV);
    if (Deed == "break" && F.getName() == "dot")
      useBeforeDefinition(F);
    if (Deed == "break-neighbour" && F.getName() == "dot")
      useBeforeDefinition(*F.getParent()->getFunction("clear"));
    return Deed == "lie" ? PreservedAnalyses::all() : PreservedAnalyses::none();
  }
};

struct WaywardLoopPass : PassInfoMixin<WaywardLoopPass> {
  PreservedAnalyses run(Loop &, LoopAnalysisManager &, LoopStandardAnalysisResults &, LPMUpdater &) {
    return PreservedAnalyses::all();
  }
};

static void registerCallbacks(PassBuilder &Builder) {
  if (Where != "nowhere")
    registerByName<WaywardPass>(Builder, "stray");
  if (Where == "loop")
    Builder.registerLoopOptimizerEndEPCallback([](LoopPassManager &Passes, OptimizationLevel) { Passes.addPass(WaywardLoopPass()); });
  if (Where == "peephole")
    Builder.registerPeepholeEPCallback([](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(WaywardPass()); });
  if (Where == "vectorizer" || Where == "O3")
    Builder.registerVectorizerStartEPCallback([](FunctionPassManager &Passes, OptimizationLevel Level) {
      // LLVM's own namer changes IR and preserves everything, which is not this plugin's fault.
      if (Deed == "borrow")
        Passes.addPass(InstructionNamerPass());
      if (Where != "O3" || Level == OptimizationLevel::O3)
        Passes.addPass(WaywardPass());
    });
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  PassPluginLibraryInfo Info{LLVM_PLUGIN_API_VERSION, "wayward", "1", registerCallbacks};
#if LLVM_PLUGIN_API_VERSION >= 2
  // Options have not been read yet.
  if (getenv("WAYWARD_HOOK"))
    Info.PreCodeGenCallback = [](Module &, TargetMachine &, CodeGenFileType, raw_pwrite_stream &) { return false; };
#endif
  return Info;
}
