// Leaves out optional passes, by class or by step. It needs no stream, so a printed command can use it.
#pragma once

#include "../pipeline/Kinds.h"
#include "../support/Settings.h"
#include "llvm/IR/PassInstrumentation.h"

namespace PASSLENS_NAMESPACE {
class Skipper {
public:
  // The probe may register several times on one builder.
  static void attach(PassInstrumentationCallbacks &Events) {
    static thread_local std::weak_ptr<Skipper> Latest;
    if (Settings::get().SkippedClasses.empty() && Settings::get().SkippedSteps.empty())
      return;
    if (std::shared_ptr<Skipper> Known = Latest.lock(); Known && Known->Events == &Events)
      return;
    auto Self = std::make_shared<Skipper>();
    Latest = Self;
    Self->Events = &Events;
    Events.registerShouldRunOptionalPassCallback([Self](StringRef Class, Any IR) { return Self->shouldRun(Class, IR); });
    Events.registerBeforeSkippedPassCallback([Self](StringRef Class, Any IR) { Self->count(Class, IR); });
    Events.registerBeforeNonSkippedPassCallback([Self](StringRef Class, Any IR) { Self->count(Class, IR); });
  }

private:
  bool shouldRun(StringRef Class, const Any &IR) {
    noteModule(IR);
    return isManager(Class) || (!is_contained(Settings::get().SkippedClasses, Class) && !is_contained(Indices, Steps));
  }

  void count(StringRef Class, const Any &IR) {
    noteModule(IR);
    Steps += !isManager(Class);
  }

  // A step is given as its index, then a space and its module's identifier if the host has several.
  void noteModule(const Any &IR) {
    const Module *M = KnowsModule ? nullptr : unitIn<Module>(IR);
    if (!M)
      return;
    KnowsModule = true;
    for (StringRef Step : Settings::get().SkippedSteps) {
      auto [Digits, Name] = Step.split(' ');
      size_t Index = 0;
      if (!Digits.getAsInteger(10, Index) && endsWith(M->getModuleIdentifier(), Name))
        Indices.push_back(Index);
    }
  }

  const PassInstrumentationCallbacks *Events = nullptr;
  bool KnowsModule = false;
  std::vector<size_t> Indices;
  size_t Steps = 0;
};
} // namespace
