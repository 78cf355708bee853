// Reaches into the legacy pass manager: what it holds, and each run of a pass.
#pragma once

#include "../steps/Subject.h"
#include "../support/Hook.h"
#include "Bookends.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/CallGraphSCCPass.h"
#include "llvm/Analysis/LoopPass.h"
#include "llvm/Analysis/RegionInfo.h"
#include "llvm/Analysis/RegionPass.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include <unordered_map>

namespace PASSLENS_NAMESPACE {
inline void forEachLeaf(PMDataManager &Manager, function_ref<void(Pass &)> Visit) {
  for (Pass *Member : Manager.PassVector)
    if (PMDataManager *Inner = Member->getAsPMDataManager())
      forEachLeaf(*Inner, Visit);
    else
      Visit(*Member);
}

// In the order in which they run, analyses included.
inline std::vector<Pass *> leavesOf(PMTopLevelManager &Top) {
  std::vector<Pass *> Leaves;
  for (PMDataManager *Manager : Top.PassManagers)
    forEachLeaf(*Manager, [&](Pass &Leaf) { Leaves.push_back(&Leaf); });
  return Leaves;
}

// Every machine pass inherits its runOnFunction from one class.
inline bool isMachinePass(Pass &Leaf) {
  static char ID;
  struct Sample : MachineFunctionPass {
    Sample() : MachineFunctionPass(ID) {}
    bool runOnMachineFunction(MachineFunction &) override { return false; }
  } Known;
  using Run = Hook<&FunctionPass::runOnFunction>;
  return Leaf.getPassKind() == PT_Function && Run::original(static_cast<FunctionPass &>(Leaf)) == Run::original(Known);
}

// Some passes that change code are registered as analyses. Those do not claim to preserve everything,
// or they give a machine function a property.
inline bool isAnalysis(Pass &Leaf) {
  const PassInfo *Info = Pass::lookupPassInfo(Leaf.getPassID());
  AnalysisUsage Usage;
  Leaf.getAnalysisUsage(Usage);
  bool SetsProperty = isMachinePass(Leaf) &&
                      !MachineFunctionProperties().verifyRequiredProperties(static_cast<MachineFunctionPass &>(Leaf).getSetProperties());
  return Info && Info->isAnalysis() && Usage.getPreservesAll() && !SetsProperty;
}

inline UnitKind unitOf(Pass &Leaf) {
  switch (Leaf.getPassKind()) {
  case PT_Module:
    return UnitKind::Module;
  case PT_CallGraphSCC:
    return UnitKind::CGSCC;
  case PT_Loop:
    return UnitKind::Loop;
  default:
    return isMachinePass(Leaf) ? UnitKind::MachineFunction : UnitKind::Function;
  }
}

// Takes over the runs of single passes on this thread. The manager sees the same passes as before.
class Interceptor {
public:
  // Run runs the pass, and returns whether it claims to have changed anything. So does the handler.
  using Handler = std::function<bool(Subject Unit, function_ref<bool()> Run)>;

  static void take(Pass &Leaf, Handler Around) {
    handlers()[&Leaf] = std::move(Around);
    switch (Leaf.getPassKind()) {
    case PT_Module:
      return install<&ModulePass::runOnModule, ModulePass>(Leaf);
    case PT_CallGraphSCC:
      return install<&CallGraphSCCPass::runOnSCC, CallGraphSCCPass>(Leaf);
    case PT_Function:
      return install<&FunctionPass::runOnFunction, FunctionPass>(Leaf);
    case PT_Loop:
      return install<&LoopPass::runOnLoop, LoopPass>(Leaf);
    case PT_Region:
      return install<&RegionPass::runOnRegion, RegionPass>(Leaf);
    default:
      return;
    }
  }

  static void release(const Pass *Leaf) { handlers().erase(Leaf); }

private:
  // Never freed, as a host may destroy its managers while it exits.
  static std::unordered_map<const Pass *, Handler> &handlers() {
    static thread_local auto &OfThisThread = *new std::unordered_map<const Pass *, Handler>;
    return OfThisThread;
  }

  static Subject subject(Module &M) { return Subject(M); }
  static Subject subject(Function &F) { return Subject(F); }
  static Subject subject(Loop *L, LPPassManager &) { return Subject(*L); }
  static Subject subject(Region *R, RGPassManager &) { return Subject(*R->getEntry()->getParent()); }

  static Subject subject(CallGraphSCC &Component) {
    Subject Members(UnitKind::CGSCC);
    for (const CallGraphNode *Node : Component)
      if (Node->getFunction())
        Members.Functions.push_back(Node->getFunction());
    return Members;
  }

  template <auto Member, typename Base, typename... Unit> static bool run(Base *Leaf, Unit... Arguments) {
    auto Run = [&, Original = Hook<Member>::original(*Leaf)] { return Original(Leaf, Arguments...); };
    auto Found = handlers().find(Leaf);
    return Found == handlers().end() ? Run() : Found->second(subject(Arguments...), Run);
  }

  template <auto Member, typename Base> static void install(Pass &Leaf) {
    Hook<Member>::install(static_cast<Base &>(Leaf), run<Member, Base>);
  }
};
} // namespace
