// Notes which of a back end's passes are the target's, while the back end is put together.
//
// A pass is the target's if one of TargetPassConfig's hooks added it, or if its class bears the
// back end's name. The hooks are empty in LLVM itself, and show as sites.
#pragma once

#include "../legacy/LegacyShape.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"
#include <typeinfo>

namespace PASSLENS_NAMESPACE {
// Stands between the back end and the host's manager.
class TargetPasses : public legacy::PassManagerBase {
public:
  TargetPasses(legacy::PassManagerBase &Host, const TargetMachine &Machine) : Host(Host), Backend(Machine.getTarget().getBackendName()) {}

  ~TargetPasses() override {
    if (Filling == this)
      Filling = nullptr;
  }

  void add(Pass *Added) override {
    if (Added->getPassID() == &TargetPassConfig::ID)
      watchHooks(*static_cast<TargetPassConfig *>(Added));
    bool IsTargets = Placed.isInSite() || bearsBackendName(*Added);
    Placed.note(*Added, IsTargets ? std::optional(Placements::Owner{0}) : std::nullopt);
    Host.add(Added);
  }

  Placements Placed;

private:
  // A class built without type information has a null pointer before its virtual table.
  bool bearsBackendName(const Pass &Added) const {
    const std::type_info *Type = (*reinterpret_cast<const std::type_info *const *const *>(&Added))[-1];
    StringRef Mangled = Type ? Type->name() : "";
    size_t At = Mangled.find(Backend);
    return At != StringRef::npos && At > 0 && isDigit(Mangled[At - 1]);
  }

  template <auto Member> static void watchHook(TargetPassConfig &Config, const char *Name) {
    static const char *const Site = Name;
    Hook<Member>::install(Config, [](TargetPassConfig *Config) {
      struct Inside {
        Placements *Placed;
        ~Inside() {
          if (Placed)
            Placed->closeSite();
        }
      } Scope{Filling && Config->PM == Filling && !Filling->Placed.isInSite() ? &Filling->Placed : nullptr};
      if (Scope.Placed)
        Scope.Placed->openSite(Site);
      return Hook<Member>::original(*Config)(Config);
    });
  }

  void watchHooks(TargetPassConfig &Config) {
    Filling = this;
#define WATCH(Name) watchHook<&TargetPassConfig::Name>(Config, #Name)
    WATCH(addPreISel), WATCH(addInstSelector), WATCH(addIRTranslator), WATCH(addPreLegalizeMachineIR);
    WATCH(addLegalizeMachineIR), WATCH(addPreRegBankSelect), WATCH(addRegBankSelect);
    WATCH(addPreGlobalInstructionSelect), WATCH(addGlobalInstructionSelect), WATCH(addILPOpts);
    WATCH(addPreRegAlloc), WATCH(addPreRewrite), WATCH(addPostRewrite), WATCH(addPostFastRegAllocRewrite);
    WATCH(addPostRegAlloc), WATCH(addPreSched2), WATCH(addPreEmitPass), WATCH(addPreEmitPass2);
#undef WATCH
    watchPostBBSections(Config, 0);
  }

  // The first overload drops out if this LLVM lacks the hook.
  template <typename Base, auto Member = &Base::addPostBBSections> static void watchPostBBSections(Base &Config, int) {
    watchHook<Member>(Config, "addPostBBSections");
  }
  static void watchPostBBSections(TargetPassConfig &, long) {}

  static inline thread_local TargetPasses *Filling = nullptr;
  legacy::PassManagerBase &Host;
  StringRef Backend;
};
} // namespace
