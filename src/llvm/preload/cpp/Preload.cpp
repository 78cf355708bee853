// The library that passlens preloads into every process of a command. It stands in for a few functions of
// libLLVM and libMLIR. At the first call it asks passlens what to do, and loads the probe.
//
// A linker that fails, or that has run LTO, connects once more as it ends. It sends `link-end` and its status, and waits
// for an answer. Until then its driver keeps the temporary inputs.

#include "Connection.h"
#include "Programs.h"

namespace {
// Stands for any class that is returned through a hidden pointer, which is then passed on untouched.
struct Object {
  ~Object() {}
};

pthread_mutex_t Lock = PTHREAD_MUTEX_INITIALIZER;

// `ld`, `ld.gold`, `rust-lld` or `mold`, perhaps with a target before it and a version after it.
bool isLinker(const char *Name) {
  for (const char *Part = Name; *Part; ++Part)
    if (const char *Rest = Part == Name || Part[-1] == '-' ? after(Part, "ld") ?: after(Part, "lld") ?: after(Part, "mold") : nullptr)
      if (!*Rest || *Rest == '.' || *Rest == '-')
        return true;
  return false;
}

bool IsLinker, HasEnded;
decltype(&_exit) RealExit;

// This may run after vfork, where it must change nothing.
void atEnd(int Status, void * = nullptr) {
  const Connection &Asker = Llvm.HasAsked ? Llvm : Mlir.HasAsked ? Mlir : Hidden;
  if (Asker.HasAsked ? getpid() != Asker.Owner : !IsLinker || Status == 0)
    return;
  if (__atomic_exchange_n(&HasEnded, true, __ATOMIC_ACQ_REL))
    return;
  char Text[16];
  snprintf(Text, sizeof Text, "%d", Status & 0xff);
  say(Llvm, "exit ", Text), say(Mlir, "exit ", Text), say(Hidden, "exit ", Text);
  if (IsLinker && connectToPasslens(Llvm))
    say(Llvm, "link-end"), say(Llvm, Text), readAnswer(Llvm);
}

[[gnu::constructor]] void awaitEnd() {
  if (!dl_iterate_phdr)
    return;
  findNext(RealExit, "_exit");
  IsLinker = &program_invocation_short_name && isLinker(program_invocation_short_name);
  if (IsLinker && on_exit)
    on_exit(atEnd, nullptr);
}

bool hasAsked(const Connection &Own) { return __atomic_load_n(&Own.HasAsked, __ATOMIC_ACQUIRE); }

void askOnce(Connection &Own, const char *Call, const void *Address) {
  pthread_mutex_lock(&Lock);
  if (!Own.HasAsked && (&Own != &Mlir || isWanted("mlir")) && ask(Own, Call, fileAt(Address)) && on_exit)
    on_exit(atEnd, nullptr);
  __atomic_store_n(&Own.HasAsked, true, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&Lock);
}

// What one stand-in found for its latest caller.
struct Resolved {
  const void *Caller;
  void *Real;
  const void *Library;
};

// Finds the real function, and returns what the probe makes of the call. Only a call that Starts a library's work is
// a reason to ask passlens.
int enter(Connection &Own, Resolved &Last, const char *Symbol, const void *Caller, const char *Call, bool Starts, Word *Arguments) {
  if (Last.Caller != Caller) {
    void *Real = realFunction(Symbol, Caller);
    Last = {Caller, Real, wholeOf(fileAt(Real))};
  }
  // The probe may come here again.
  Resolved Found = Last;
  if (Starts && !hasAsked(Own))
    askOnce(Own, &Own == &Mlir ? "mlir" : Call, Found.Real);
  int Result = hasAsked(Own) && Own.Probe && Found.Library == Own.Library ? Own.Probe(Call, Found.Real, Arguments) : -1;
  Last = Found;
  return Result;
}
} // namespace

#define STAND_IN_FOR(Own, Name, Result, Call, Starts, Symbol)                                                          \
  EXPORTED Result Name(Word, Word, Word, Word) asm(Symbol);                                                            \
  Result Name(Word A, Word B, Word C, Word D) {                                                                        \
    static thread_local Resolved Last;                                                                                 \
    Word Arguments[] = {A, B, C, D};                                                                                   \
    enter(Own, Last, Symbol, __builtin_return_address(0), Call, Starts, Arguments);                                    \
    return reinterpret_cast<Result (*)(Word, Word, Word, Word)>(Last.Real)(A, B, C, D);                                \
  }
#define STAND_IN(...) STAND_IN_FOR(Llvm, __VA_ARGS__)

// Calls inside libLLVM are bound when it is linked, so each of these is one that hosts make themselves.
STAND_IN(builder, Word, "builder", true, "_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE")
STAND_IN(runPasses, Word, "run-passes", true, "LLVMRunPasses")
STAND_IN(addToLink, Object, "link", true,
         "_ZN4llvm3lto3LTO3addESt10unique_ptrINS0_9InputFileESt14default_deleteIS3_EENS_8ArrayRefINS0_16SymbolResolutionEEE")
STAND_IN(thinTask, Object, "thin-task", true, "_ZN4llvm28getModuleSummaryIndexForFileENS_9StringRefEb")
STAND_IN(backEnd, Word, "back-end", true, "_ZN4llvm28MachineModuleInfoWrapperPassC1EPKNS_13TargetMachineE")
STAND_IN(oldBackEnd, Word, "back-end", true, "_ZN4llvm28MachineModuleInfoWrapperPassC1EPKNS_17LLVMTargetMachineE")

// These tell which pipeline a host builds. Where LLVM changed a parameter, both forms are here.
#define BUILDS(Name, Pipeline, Method) STAND_IN(Name, Object, Pipeline, false, "_ZN4llvm11PassBuilder" Method)
BUILDS(atO0, "default", "22buildO0DefaultPipelineENS_17OptimizationLevelENS_18ThinOrFullLTOPhaseE")
BUILDS(oldAtO0, "default", "22buildO0DefaultPipelineENS_17OptimizationLevelEb")
BUILDS(perModule, "default", "29buildPerModuleDefaultPipelineENS_17OptimizationLevelENS_18ThinOrFullLTOPhaseE")
BUILDS(oldPerModule, "default", "29buildPerModuleDefaultPipelineENS_17OptimizationLevelEb")
BUILDS(thinPreLink, "thinlto-pre-link", "34buildThinLTOPreLinkDefaultPipelineENS_17OptimizationLevelE")
BUILDS(fullPreLink, "lto-pre-link", "30buildLTOPreLinkDefaultPipelineENS_17OptimizationLevelE")
BUILDS(thinLink, "thinlto", "27buildThinLTODefaultPipelineENS_17OptimizationLevelEPKNS_18ModuleSummaryIndexE")
BUILDS(fullLink, "lto", "23buildLTODefaultPipelineENS_17OptimizationLevelEPNS_18ModuleSummaryIndexE")
BUILDS(fromText, "text", "17parsePassPipelineERNS_11PassManagerINS_6ModuleENS_15AnalysisManagerIS2_JEEEJEEENS_9StringRefE")

#define LOADS "4loadERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
STAND_IN_FOR(Mlir, passPlugin, Object, "pass-plugin", true, "_ZN4mlir10PassPlugin" LOADS)
STAND_IN_FOR(Mlir, dialectPlugin, Object, "dialect-plugin", true, "_ZN4mlir13DialectPlugin" LOADS)
STAND_IN_FOR(Mlir, offer, Word, "register", false, "_ZN4mlir12registerPassERKSt8functionIFSt10unique_ptrINS_4PassESt14default_deleteIS2_EEvEE")
STAND_IN_FOR(Mlir, diagnose, Word, "report", false, "_ZN4mlir18InFlightDiagnostic6reportEv")

// The probe for MLIR makes these two calls itself.
#define RUNS_MLIR "_ZN4mlir11PassManager3runEPNS_9OperationE"
EXPORTED bool runMlir(Word, Word) asm(RUNS_MLIR);
bool runMlir(Word Manager, Word Op) {
  static thread_local Resolved Last;
  Word Arguments[] = {Manager, Op};
  int Result = enter(Mlir, Last, RUNS_MLIR, __builtin_return_address(0), "run", true, Arguments);
  return Result >= 0 ? Result : reinterpret_cast<decltype(&runMlir)>(Last.Real)(Manager, Op);
}

struct Callback {
  Word Function, State;
};

#define MATCHES                                                                                                        \
  "_ZN4mlir17PatternApplicator15matchAndRewriteEPNS_9OperationERNS_15PatternRewriterEN4llvm12function_refIFbRKNS_7Pat" \
  "ternEEEENS6_IFvS9_EEENS6_IFNS5_13LogicalResultES9_EEE"
EXPORTED bool match(Word, Word, Word, Callback, Callback, Callback) asm(MATCHES);
bool match(Word Applicator, Word Op, Word Rewriter, Callback Can, Callback Failed, Callback Succeeded) {
  static thread_local Resolved Last;
  Word Arguments[] = {Applicator, Op, Rewriter, &Can, &Failed, &Succeeded};
  int Result = enter(Mlir, Last, MATCHES, __builtin_return_address(0), "match", false, Arguments);
  return Result >= 0 ? Result : reinterpret_cast<decltype(&match)>(Last.Real)(Applicator, Op, Rewriter, Can, Failed, Succeeded);
}

[[gnu::noinline]] static void *openHidden(decltype(&dlopen) Real, const char *File, int Mode) {
  void *Handle = Real(File, Mode);
  link_map *Loaded = static_cast<link_map *>(Handle);
  if (Loaded)
    askOnce(Hidden, "hidden", Loaded->l_ld);
  return Handle;
}

// A library that hides its LLVM shows only as it is opened. Any other call has to be a jump, since the loader seeks
// the file where its caller says.
EXPORTED void *dlopen(const char *File, int Mode) noexcept {
  static decltype(&dlopen) Real;
  if (!Real)
    findNext(Real, "dlopen");
  if (File && *File == '/' && !(Mode & RTLD_NOLOAD) && !hasAsked(Hidden) && isWanted(baseName(File)))
    return openHidden(Real, File, Mode);
  return Real(File, Mode);
}

// This spares passlens a second start of clang, to ask its driver what the command comes to.
#define READS_JOB "_ZN5clang18CompilerInvocation14CreateFromArgsERS0_N4llvm8ArrayRefIPKcEERNS_17DiagnosticsEngineES5_"
EXPORTED bool readJob(Word, const char *const *, size_t, Word, Word) asm(READS_JOB);
bool readJob(Word Invocation, const char *const *Words, size_t Count, Word Diagnostics, Word Program) {
  static bool HasRead;
  if (!__atomic_exchange_n(&HasRead, true, __ATOMIC_RELAXED)) {
    for (JobWords = 0; JobWords < Count; ++JobWords)
      JobBytes += strlen(Words[JobWords]) + 1;
    char *End = Job = static_cast<char *>(realloc(nullptr, JobBytes));
    for (size_t Index = 0; End && Index < Count; ++Index)
      End += snprintf(End, Job + JobBytes - End, "%s", Words[Index]) + 1;
  }
  void *Real = realFunction(READS_JOB, __builtin_return_address(0));
  return reinterpret_cast<decltype(&readJob)>(Real)(Invocation, Words, Count, Diagnostics, Program);
}

// The legacy pass manager of such a host cannot be watched. A line in a file tells passlens why it has no trace of it.
EXPORTED bool runLegacy(Word, Word) asm("_ZN4llvm6legacy11PassManager3runERNS_6ModuleE");
bool runLegacy(Word Manager, Word Module) {
  static bool HasTold;
  const char *Folder = getenv("PASSLENS_PRELOAD");
  if (Folder && *Folder && !hasAsked(Llvm) && !__atomic_exchange_n(&HasTold, true, __ATOMIC_RELAXED)) {
    int Opened = open(Folder, O_PATH | O_CLOEXEC), File = openat(Opened, "legacy", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dprintf(File, "%s\n", program_invocation_short_name);
    close(File), close(Opened);
  }
  void *Real = realFunction("_ZN4llvm6legacy11PassManager3runERNS_6ModuleE", __builtin_return_address(0));
  return reinterpret_cast<bool (*)(Word, Word)>(Real)(Manager, Module);
}

// lld ends here, and runs no exit handler.
EXPORTED void leave(int, bool) asm("_ZN4llvm3sys7Process4ExitEib");
void leave(int Status, bool NoCleanup) {
  atEnd(Status);
  void *Real = realFunction("_ZN4llvm3sys7Process4ExitEib", __builtin_return_address(0));
  reinterpret_cast<void (*)(int, bool)>(Real)(Status, NoCleanup);
}

// So do mold and an lld with LLVM linked in.
#define ENDS(Name, ...)                                                                                                \
  EXPORTED void Name(int Status) __VA_ARGS__ {                                                                         \
    if (IsLinker)                                                                                                      \
      atEnd(Status);                                                                                                   \
    for (;;)                                                                                                           \
      RealExit ? RealExit(Status) : void(syscall(SYS_exit_group, Status));                                             \
  }
ENDS(_exit)
ENDS(_Exit, noexcept)

// NAME=VALUE after NAME=VALUE, up to an empty text. Null unless this library has loaded the probe.
EXPORTED const char *passlensSettings() { return Llvm.Settings; }
EXPORTED const char *passlensMlirSettings() { return Mlir.Settings; }
