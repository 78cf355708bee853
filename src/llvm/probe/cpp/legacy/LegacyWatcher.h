// Watches legacy pass managers that run on one module, one after the other, as one run.
#pragma once

#include "../steps/Watcher.h"
#include "LegacyShape.h"

namespace PASSLENS_NAMESPACE {
// The caller sends a Registry event first, if any pass has an owner. It destroys the watcher while
// the module's context still exists, and then sends End.
class LegacyWatcher {
public:
  explicit LegacyWatcher(Stream &Out) : Passes(Watcher::make(Out)), Out(Out) { Out.claimCrashes(); }

  ~LegacyWatcher() { release(); }

  // At any time before the manager runs. Placed is that manager's own, and is read when it starts.
  static void attach(const std::shared_ptr<LegacyWatcher> &Self, legacy::PassManagerBase &Manager, std::shared_ptr<Placements> Placed) {
    std::weak_ptr<LegacyWatcher> Weak = Self;
    auto Start = [Weak, Placed](PMTopLevelManager &Top, Module &M) {
      if (auto Alive = Weak.lock())
        Alive->start(Top, M, *Placed);
    };
    Manager.add(new Bookends(Start, [Weak] {
      if (auto Alive = Weak.lock())
        Alive->finish();
    }));
  }

  // Adds the manager's passes to the end of the run's pipeline, and watches them.
  void start(PMTopLevelManager &Top, const Module &M, Placements &Placed) {
    LegacyShape Shape(Placed, Top);
    Out.send(event(EventKind::Structure).list(Shape.Nodes));
    Passes->begin(M);
    Taken = leavesOf(Top);
    for (Pass *Leaf : Taken)
      Interceptor::take(*Leaf, [this](Subject, function_ref<bool()> Run) {
        Passes->doubt();
        return Run();
      });
    for (Pass *Step : Shape.Steps) {
      const Placements::Place *Place = Placed.find(*Step);
      watch(*Step, Place && Place->AddedBy && Place->AddedBy->IsPlugin);
    }
    IsFirstStep = true;
  }

  // Passes may change the module as they finish.
  void finish() {
    Passes->sweep();
    release();
  }

  std::unique_ptr<Watcher> Passes;
  // Called inside each step, once its time has been taken.
  std::function<void(const Pass &, const Subject &)> AfterPass;

private:
  void watch(Pass &Step, bool IsPlugin) {
    Interceptor::take(Step, [=, &Step, Number = Count++, Kind = unitOf(Step)](Subject Unit, function_ref<bool()> Run) {
      // Passes may change the module as they get ready.
      if (std::exchange(IsFirstStep, false))
        Passes->sweep();
      Unit.Kind = Kind;
      Out.send(event(EventKind::At).number(Number));
      Passes->enter(Step.getPassName(), Unit, IsPlugin);
      bool HasChanged = Run();
      Passes->leave(!HasChanged, [&] {
        if (AfterPass)
          AfterPass(Step, Unit);
      });
      return HasChanged;
    });
  }

  void release() {
    for (const Pass *Leaf : std::exchange(Taken, {}))
      Interceptor::release(Leaf);
  }

  Stream &Out;
  std::vector<Pass *> Taken;
  size_t Count = 0;
  bool IsFirstStep = false;
};
} // namespace
