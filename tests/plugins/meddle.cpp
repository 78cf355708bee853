// A plugin for tests, whose one pass does what -meddle says, on the function named by -meddle-on.

#include "example.h"
#include "llvm/IR/InstIterator.h"
#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <unistd.h>

using namespace llvm;

static cl::opt<std::string> Deed("meddle", cl::desc("What the pass does"));
static cl::opt<std::string> Victim("meddle-on", cl::init("dot"), cl::desc("Where the pass does it"));

struct MeddlePass : PassInfoMixin<MeddlePass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (F.getName() == "undo")
      F.getParent()->getFunction("clear")->back().setName("");
    if (F.getName() != Victim)
      return PreservedAnalyses::all();
    Module &M = *F.getParent();
    if (Deed == "crash")
      raise(SIGSEGV);
    if (Deed == "hang") {
      close(creat("hanging", 0600));
      for (;;)
        pause();
    }
    if (Deed == "attribute")
      F.addFnAttr("meddled");
    if (Deed == "global")
      M.getOrInsertGlobal("meddled", Type::getInt32Ty(M.getContext()));
    if (Deed == "miscompile")
      for (Instruction &I : instructions(F))
        if (I.getOpcode() == Instruction::Mul)
          I.setOperand(1, ConstantInt::get(I.getType(), 3));
    if (Deed == "metadata")
      F.getMetadata("note")->replaceOperandWith(0, MDString::get(M.getContext(), "meddled"));
    if (Deed == "neighbour")
      M.getFunction("clear")->back().setName("meddled");
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "meddle", "2.5", [](PassBuilder &Builder) {
            // It adds its pass only the first time, as some real plugins do. A crash must not
            // depend on which of ThinLTO's threads comes first, though.
            Builder.registerVectorizerStartEPCallback([](FunctionPassManager &Passes, OptimizationLevel) {
              static std::atomic<bool> IsAdded{false};
              if (!IsAdded.exchange(true) || Deed == "crash")
                Passes.addPass(MeddlePass());
            });
          }};
}
