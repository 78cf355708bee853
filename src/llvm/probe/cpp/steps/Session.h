// Watches one PassBuilder: its pipeline's shape, and the events of its passes.
#pragma once

#include "../back_end/Backend.h"
#include "../pipeline/Shapes.h"
#include "../requests/Skipper.h"
#include "Watcher.h"

namespace PASSLENS_NAMESPACE {
// The builder's callbacks own it.
class Session : public std::enable_shared_from_this<Session> {
public:
  explicit Session(PassBuilder &Builder) : Pipelines(Builder, wantedShapes()), Builder(Builder) {}

  ~Session() {
    Passes.reset();
    if (Out)
      Out->send(event(EventKind::End));
  }

  // In opt the probe registers several times on one builder: before and after each of the user's plugins.
  static void attach(PassBuilder &Builder) {
    std::shared_ptr<Session> Current = of(Builder);
    if (!Current) {
      Latest = Current = std::make_shared<Session>(Builder);
      Builder.registerAnalysisRegistrationCallback([Current](ModuleAnalysisManager &) { Current->start(); });
      Builder.registerAnalysisRegistrationCallback([Own = Current.get()](FunctionAnalysisManager &Manager) { Own->Analyses = &Manager; });
    }
    Current->Marks.push_back(takeCensus(Builder));
  }

  static std::shared_ptr<Session> of(PassBuilder &Builder) {
    std::shared_ptr<Session> Current = Latest.lock();
    return Current && &Current->Builder == &Builder ? Current : nullptr;
  }

  Shapes Pipelines;

private:
  // The host asks for analyses once every plugin has registered.
  void start() {
    if (Out)
      return;
    Out = std::make_unique<Stream>();
    if (!Out->isOpen())
      return;
    Marks.push_back(takeCensus(Builder));
    Passes = Watcher::make(*Out);
    Out->claimCrashes();
    // Shapes are taken as late as can be, since clang adds callbacks of its own after this, yet
    // before any callback has run, since a plugin's may add its pass only once.
    forEachExtensionPoint(Builder, [this](StringRef, auto &Callbacks) {
      Callbacks.insert(Callbacks.begin(), [this](auto &, auto...) { reportShapes(); });
    });
    Passes->listen(*Builder.PIC, shared_from_this(), [this] { Passes->Analyses = Analyses, reportShapes(); });
  }

  void reportShapes() { Pipelines.report(*Out, Marks); }

  static inline thread_local std::weak_ptr<Session> Latest;
  PassBuilder &Builder;
  FunctionAnalysisManager *Analyses = nullptr;
  std::vector<Census> Marks;
  std::unique_ptr<Stream> Out;
  std::unique_ptr<Watcher> Passes;
};
} // namespace
