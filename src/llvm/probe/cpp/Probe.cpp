// The probe: a pass plugin that reports what its host does, and changes none of it.
// support/Stream.h states the protocol. It is compiled with -fno-access-control, to read LLVM's own state.
// This part runs once for each pipeline, so it is compiled without optimisation.

#include "requests/OptNone.h"
#include "requests/Preloaded.h"
#include "requests/Retarget.h"
#include "requests/SitePasses.h"
#include "steps/Attach.h"
#include "steps/Session.h"

namespace PASSLENS_NAMESPACE {
void attachProbe(PassBuilder &Builder) {
  if (Builder.TM && Backend::isWanted())
    Backend::watch(*Builder.TM);
  if (Builder.PIC)
    Skipper::attach(*Builder.PIC);
  if (Builder.PIC && Settings::get().Streams)
    Session::attach(Builder);
}

void attachPreloaded(PassBuilder &Builder) {
  // rustc also makes builders only to get their analyses.
  if (IsTakingShapes || !Builder.PIC || Session::of(Builder))
    return;
  registerAddedPlugins(Builder);
  attachProbe(Builder);
}

void hostBuilds(PassBuilder &Builder, WantedShape Pipeline) {
  if (std::shared_ptr<Session> Current = Session::of(Builder); Current && !IsTakingShapes)
    Current->Pipelines.hostBuilds(std::move(Pipeline));
}

static void registerProbe(PassBuilder &Builder) {
  registerSitePasses(Builder);
  attachProbe(Builder);
  if (!Settings::get().Streams) {
    registerRetarget(Builder);
    registerStripOptNone(Builder);
  }
}

// llc has no PassBuilder to show its TargetMachine, but -load opens the probe before it makes one.
[[gnu::used]] const bool WatchesNewMachines = Backend::isWanted() && !Settings::get().IsPreloaded && (NewMachines::listen(Backend::watch), true);
} // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "passlens-probe", "1", passlens::registerProbe};
}

extern "C" void passlensIntercept(const char *Call, void *Real, void **Arguments) { passlens::intercept(Call, Real, Arguments); }
