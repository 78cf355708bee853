// The probe for MLIR. The preloaded library hands it each call that it stands in for.
#define PASSLENS_SETTINGS "passlensMlirSettings"
#define LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING 1

#include "mlir/Run.h"
#include "mlir/SelfTest.h"
#include <csignal>

namespace PASSLENS_NAMESPACE {
static Stream &stream() {
  // A fork of the host must not write into its parent's.
  static thread_local std::optional<Stream> Own;
  static thread_local pid_t Owner;
  if (std::exchange(Owner, getpid()) != getpid())
    Own.emplace();
  return *Own;
}

// LLVM's own handlers would also take SIGINT from a host such as Python.
static void reportCrashes() {
  static struct sigaction Earlier[NSIG];
  struct sigaction Own = {};
  Own.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  Own.sa_sigaction = [](int Signal, siginfo_t *Cause, void *) {
    sigaction(Signal, &Earlier[Signal], nullptr);
    if (CurrentStep)
      CurrentStep->In.die();
    // A fault happens again by itself.
    if (Cause->si_code <= 0 || Signal == SIGTRAP)
      raise(Signal);
  };
  for (int Signal : {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP})
    sigaction(Signal, &Own, &Earlier[Signal]);
}

static bool run(void *Real, mlir::PassManager &Manager, Operation &Op) {
  auto RunPlainly = [&] { return reinterpret_cast<bool (*)(mlir::PassManager *, Operation *)>(Real)(&Manager, &Op); };
  auto Call = [&](Run &In) {
    auto Outer = std::pair(CurrentTask, CurrentStep);
    Watcher::of(Manager).watch(&In);
    In.beginTask(CurrentStep, Manager.getOpAnchorName());
    bool HasSucceeded = RunPlainly();
    Watcher::of(Manager).watch(nullptr);
    std::tie(CurrentTask, CurrentStep) = Outer;
    return HasSucceeded;
  };
  // A pass may have a manager of its own. What that does to a copy is the pass's work.
  if (CurrentStep)
    return CurrentStep->Op.isAncestor(&Op) ? Call(CurrentStep->In) : RunPlainly();
  static std::once_flag Installed;
  std::call_once(Installed, reportCrashes);
  Run Own(Manager, Op, stream());
  Own.begin(Real);
  bool HasSucceeded = Call(Own);
  Own.sendPipeline();
  return HasSucceeded;
}

// MLIR's tools say that a plugin was ignored, but not why.
static void notePlugin(const std::string &Path, const char *EntryPoint) {
  struct Info {
    uint32_t Api;
    const char *Name, *Version;
    void *Register;
  } Told = {0, "", "", nullptr};
  void *Library = dlopen(Path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  std::string Error = Library ? "" : dlerror();
  void *Entry = Library ? dlsym(Library, EntryPoint) : nullptr;
  if (Entry)
    Told = reinterpret_cast<Info (*)()>(Entry)();
  Fields Event = event(MlirEvent::Plugin).text(Path).text(EntryPoint).text(Error).number(Entry != nullptr);
  stream().send(Event.number(Told.Api).text(Told.Name ? Told.Name : "").text(Told.Version ? Told.Version : ""));
}

static void noteOffer(const mlir::PassAllocatorFunction &Make) {
  std::unique_ptr<mlir::Pass> Made = Make();
  stream().send(event(MlirEvent::Offer).text(libraryOfClass(*Made)).text(Made->getArgument()));
}

static void hear(const mlir::InFlightDiagnostic &Flying) {
  if (!Flying.owner || !Flying.impl)
    return;
  auto Tell = [&](Run &To) { To.hear(*Flying.impl); };
  CurrentStep ? Tell(CurrentStep->In) : Watcher::withRunOf(Flying.impl->getLocation().getContext(), Tell);
}
} // namespace

// Returns the result of a call that it makes itself, or else -1.
extern "C" __attribute__((visibility("default"))) int passlensMlir(const char *Name, void *Real, void **Arguments) {
  using namespace passlens;
  StringRef Call = Name;
  if (Call == "match" && CurrentStep)
    return succeeded(CurrentStep->Applied.apply(Real, *reinterpret_cast<Match *>(Arguments)));
  if (Call == "run")
    return run(Real, *static_cast<mlir::PassManager *>(Arguments[0]), *static_cast<Operation *>(Arguments[1]));
  if (Call == "report")
    hear(*static_cast<mlir::InFlightDiagnostic *>(Arguments[0]));
  else if (Call == "register")
    noteOffer(*static_cast<mlir::PassAllocatorFunction *>(Arguments[0]));
  else if (Call == "pass-plugin" || Call == "dialect-plugin")
    notePlugin(*static_cast<std::string *>(Arguments[0]), Call == "pass-plugin" ? "mlirGetPassPluginInfo" : "mlirGetDialectPluginInfo");
  return -1;
}
