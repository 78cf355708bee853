// The probe: a pass plugin that reports what its host does, and changes none of it.
// support/Stream.h states the protocol. It is compiled with -fno-access-control, to read LLVM's own state.

#include "legacy/LegacyRun.h"
#include "requests/Preloaded.h"
#include "requests/Retarget.h"
#include "requests/SelfTest.h"

namespace {
void registerProbe(PassBuilder &Builder) {
  attachProbe(Builder);
  if (!Settings::get().Streams) {
    registerRetarget(Builder);
    registerStripOptNone(Builder);
  }
}

__attribute__((used)) const bool IsSelfTest = setting("SELF_TEST") && (_exit(!optimiseForSelfTest(setting("SELF_TEST"))), true);
} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "passlens-probe", "1", registerProbe};
}

extern "C" void passlensIntercept(const char *Call, void *Real, void **Arguments) { intercept(Call, Real, Arguments); }
