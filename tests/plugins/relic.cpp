// A legacy plugin with only a pass by name, which changes the module and does not admit it.

#include "llvm/IR/Module.h"
#include "llvm/Pass.h"

struct RelicPass : llvm::ModulePass {
  static inline char ID;
  RelicPass() : ModulePass(ID) {}

  bool runOnModule(llvm::Module &M) override {
    M.getOrInsertGlobal("relic", llvm::Type::getInt8Ty(M.getContext()));
    return false;
  }
};

static llvm::RegisterPass<RelicPass> ByName("relic", "Leave a relic");
