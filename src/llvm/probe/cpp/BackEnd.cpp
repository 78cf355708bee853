// The part of the probe that watches legacy pass managers: every back end's, and old optimisers'.

#include "back_end/Backend.h"
#include "back_end/BackendRun.h"
#include "legacy/LegacyRun.h"

namespace PASSLENS_NAMESPACE {
bool addWatchedPasses(TargetMachine &Machine, legacy::PassManagerBase &Host, raw_pwrite_stream &File, AddPasses Add) {
  bool WantsAssembly = !Settings::get().NoIR && !Settings::get().OnlyCodegenShape;
  auto Assembly = WantsAssembly ? std::make_unique<AssemblyFork>() : nullptr;
  if (Assembly && Assembly->isChild()) {
    Machine.Options.StackUsageOutput.clear();
    Assembly.release()->serve(Host, [&](raw_pwrite_stream &Text) { return Add(Host, Text, true); });
    return false;
  }
  auto Run = std::make_shared<BackendRun>(Host, Machine, std::move(Assembly));
  bool HasFailed = Add(Run->Manager, File, false);
  Host.add(new Bookends([Run](PMTopLevelManager &Top, Module &M) { Run->start(Top, M); }, [Run] { Run->finish(); }));
  return HasFailed;
}
} // namespace
