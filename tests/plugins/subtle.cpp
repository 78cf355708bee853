// A plugin for tests, whose passes make changes that are easy to miss. Pipeline text names them.

#include "example.h"
#include <fcntl.h>
#include <unistd.h>

using namespace llvm;

// Gives @a the initialiser of @b.
struct CopyPass : PassInfoMixin<CopyPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    M.getGlobalVariable("a")->setInitializer(M.getGlobalVariable("b")->getInitializer());
    return PreservedAnalyses::none();
  }
};

struct UnsanitizePass : PassInfoMixin<UnsanitizePass> {
  PreservedAnalyses run([[maybe_unused]] Module &M, ModuleAnalysisManager &) {
#if LLVM_VERSION_MAJOR >= 15
    GlobalValue::SanitizerMetadata Flags;
    Flags.NoHWAddress = true;
    M.getGlobalVariable("a")->setSanitizerMetadata(Flags);
#endif
    return PreservedAnalyses::none();
  }
};

struct TagPassManager : PassInfoMixin<TagPassManager> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    F.addFnAttr("tagged");
    return PreservedAnalyses::none();
  }
};

// Deletes the first store, makes an equal one in its memory, and changes the second in place.
struct RenewPass : PassInfoMixin<RenewPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    auto &First = cast<StoreInst>(F.front().front());
    auto &Second = cast<StoreInst>(*First.getNextNode());
    Value *Stored = First.getValueOperand(), *Place = First.getPointerOperand();
    auto Address = reinterpret_cast<uintptr_t>(&First);
    First.eraseFromParent();
    StoreInst *New = IRBuilder<>(&Second).CreateStore(Stored, Place);
    F.addFnAttr(reinterpret_cast<uintptr_t>(New) == Address ? "same-address" : "other-address");
    Second.setVolatile(true);
    Second.removeFromParent();
    IRBuilder<>(&F.back().back()).Insert(&Second);
    return PreservedAnalyses::none();
  }
};

// Fails on @dot, and in a module that lacks the body of @needed.
struct RefusePass : PassInfoMixin<RefusePass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    const Function *Needed = F.getParent()->getFunction("needed");
    if (F.getName() == "dot" || (Needed && Needed->isDeclaration()))
      F.getContext().emitError("refuse: not this one");
    return PreservedAnalyses::all();
  }
};

static void registerCallbacks(PassBuilder &Builder) {
  registerByName<CopyPass, ModulePassManager>(Builder, "copy");
  registerByName<UnsanitizePass, ModulePassManager>(Builder, "unsanitize");
  registerByName<TagPassManager>(Builder, "tag");
  registerByName<RenewPass>(Builder, "renew");
  // The callback writes to a file that was opened before any fork.
  int Log = open("callbacks.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  Builder.registerScalarOptimizerLateEPCallback([Log](FunctionPassManager &Passes, OptimizationLevel) {
    if (write(Log, "called\n", 7) == 7)
      Passes.addPass(RefusePass());
  });
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() { return {LLVM_PLUGIN_API_VERSION, "subtle", "1", registerCallbacks}; }
