// Tells when a legacy pass manager starts and ends.
#pragma once

#include "../support/Compat.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/LegacyPassManagers.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include <mutex>

namespace PASSLENS_NAMESPACE {
// Added to a manager, it is called once all passes are in, and again once all have run. Being
// immutable, it takes no place among them.
class Bookends : public ImmutablePass {
public:
  using Start = std::function<void(PMTopLevelManager &, Module &)>;

  Bookends(Start OnStart, std::function<void()> OnFinish) : ImmutablePass(identity()), OnStart(std::move(OnStart)), OnFinish(std::move(OnFinish)) {}

  // Older versions crash on an immutable pass that is not registered.
  static char &identity() {
    static std::once_flag Registered;
    std::call_once(Registered, [] {
      if (!lookupPassInfo(&ID))
        PassRegistry::getPassRegistry()->registerPass(*new PassInfo("passlens probe", "", &ID, nullptr, false, false));
    });
    return ID;
  }

  bool doInitialization(Module &M) override {
    OnStart(*getResolver()->getPMDataManager().getTopLevelManager(), M);
    return false;
  }

  bool doFinalization(Module &) override {
    OnFinish();
    return false;
  }

private:
  static inline char ID = 0;
  Start OnStart;
  std::function<void()> OnFinish;
};
} // namespace
