// Tells of each TargetMachine that the host makes from now on.
#pragma once

#include "Compat.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

namespace PASSLENS_NAMESPACE {
class NewMachines {
public:
  using Listener = void (*)(TargetMachine &);

  // This is for before the host starts threads that make them.
  static void listen(Listener Added) {
    State &Known = state();
    Known.Listeners.push_back(Added);
    if (Known.Listeners.size() > 1)
      return;
    for (const Target &Each : TargetRegistry::targets())
      if (Each.TargetMachineCtorFn)
        Known.Makers[&Each] = Each.TargetMachineCtorFn;
    for (const auto &Entry : Known.Makers)
      const_cast<Target *>(Entry.first)->TargetMachineCtorFn = make;
  }

private:
  struct State {
    DenseMap<const Target *, Target::TargetMachineCtorTy> Makers;
    SmallVector<Listener, 2> Listeners;
  };

  static State &state() {
    static State &Once = *new State;
    return Once;
  }

  template <typename... Parameters> static TargetMachine *make(const Target &Chosen, Parameters... Arguments) {
    TargetMachine *Machine = state().Makers.lookup(&Chosen)(Chosen, Arguments...);
    for (Listener Each : state().Listeners)
      if (Machine)
        Each(*Machine);
    return Machine;
  }
};
} // namespace
