// Adds passes at extension points, as opt's -passes-ep-* options do. opt reads those before plugins register their names.
#pragma once

#include "../support/BuilderCompat.h"
#include "../support/Settings.h"

namespace PASSLENS_NAMESPACE {
template <typename Manager, typename... Rest> Manager emptyManagerFor(const std::function<void(Manager &, Rest...)> &) { return Manager(); }

// The probe registers first, so these passes stand where opt's own would: before those of the plugins' callbacks.
inline void registerSitePasses(PassBuilder &Builder) {
  static bool IsRegistered = false;
  if (Settings::get().SitePasses.empty() || std::exchange(IsRegistered, true))
    return;
  for (StringRef Request : Settings::get().SitePasses)
    forEachExtensionPoint(Builder, [&](StringRef Point, auto &Callbacks) {
      StringRef Text = Request.split('=').second;
      if (Request.split('=').first != Point)
        return;
      Callbacks.push_back([&Builder, Text](auto &Passes, auto...) { consumeError(Builder.parsePassPipeline(Passes, Text)); });
      // By then every plugin has registered. The words are opt's own.
      Builder.registerAnalysisRegistrationCallback([&Builder, &Callbacks, Point, Text](ModuleAnalysisManager &) {
        auto Unused = emptyManagerFor(Callbacks.front());
        if (Error Problem = Builder.parsePassPipeline(Unused, Text))
          errs() << "Could not parse -passes-ep-" << Point << " pipeline: " << toString(std::move(Problem)) << "\n";
      });
    });
}
} // namespace
