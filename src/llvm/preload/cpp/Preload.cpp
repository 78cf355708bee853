// The library that passlens preloads into every process of a command. It stands in for a few functions of
// libLLVM. At the first call it asks passlens what to do, and loads the probe.
//
// Each message is a text that ends with a zero byte. The process sends the call's name, the path of its
// libLLVM, that library's version, and the number and the words of the job that a clang runs. passlens answers
// with the probe's path and with NAME=VALUE for each setting, and ends with an empty text. Later the process
// may send `error CAUSE` and `exit STATUS`.
//
// A linker that fails, or that has run LTO, connects once more as it ends. It sends `link-end` and its status, and waits
// for an answer. Until then its driver keeps the temporary inputs.

#include "Libc.h"
#include "Programs.h"
#include <sys/socket.h>
#include <sys/un.h>

namespace {
// An argument that fits a register. None of these functions has another kind.
using Word = void *;
using Intercept = void (*)(const char *Call, void *Real, Word *Arguments);

// Stands for any class that is returned through a hidden pointer, which is then passed on untouched.
struct Object {
  ~Object() {}
};

pthread_mutex_t Lock = PTHREAD_MUTEX_INITIALIZER;
bool HasAsked;
int Socket = -1;
pid_t Owner;
char *Settings;
const void *WatchedLibrary;
Intercept Probe;
// A message for each word.
char *Job;
size_t JobBytes, JobWords;

// The definition that this file or one of its libraries has, unless that is this library's.
void *definitionFrom(const char *File, const char *Symbol) {
  void *Handle = File && *File ? dlopen(File, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void *Found = Handle ? dlsym(Handle, Symbol) : nullptr;
  if (Handle)
    dlclose(Handle);
  return Found && fileAt(Found).Identity != fileAt(&Socket).Identity ? Found : nullptr;
}

// A linker opens LLVMgold so that RTLD_NEXT does not reach its libLLVM, and a process may have several.
void *realFunction(const char *Symbol, const void *Caller) {
  void *Found = definitionFrom(fileAt(Caller).Name, Symbol);
  Found = Found ? Found : dlsym(RTLD_NEXT, Symbol);
  // After a tail call, the caller is not known.
  for (const link_map *File = &_r_debug ? _r_debug.r_map : nullptr; File && !Found; File = File->l_next)
    Found = definitionFrom(File->l_name, Symbol);
  dlerror();
  if (!Found) {
    dprintf(STDERR_FILENO, "undefined symbol: %s\n", Symbol);
    _exit(127);
  }
  return Found;
}

void say(const char *Start, const char *Rest = "") {
  if (Socket < 0 || getpid() != Owner)
    return;
  send(Socket, Start, strlen(Start), MSG_NOSIGNAL);
  send(Socket, Rest, strlen(Rest) + 1, MSG_NOSIGNAL);
}

// The folder's own path may be too long for a socket's address.
bool connectToPasslens() {
  const char *Path = getenv("PASSLENS_PRELOAD");
  if (!Path || !*Path)
    return false;
  Socket = -1, Owner = getpid();
  int Folder = open(Path, O_PATH | O_CLOEXEC), Low = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), Result;
  sockaddr_un Address = {AF_UNIX, {}};
  snprintf(Address.sun_path, sizeof Address.sun_path, "/proc/self/fd/%d/socket", Folder);
  while ((Result = connect(Low, reinterpret_cast<sockaddr *>(&Address), sizeof Address)) != 0 && errno == EINTR)
    continue;
  // The host's own files keep the numbers that they would have had, as far as `ulimit -n` allows.
  for (int Least = 200; Result == 0 && Socket < 0 && Least > 0; Least /= 2)
    Socket = fcntl(Low, F_DUPFD_CLOEXEC, Least);
  close(Low);
  close(Folder);
  return Socket >= 0;
}

// Null if passlens has gone, or leaves this process alone.
char *readAnswer() {
  char *Answer = nullptr;
  for (size_t Size = 0; Size < 2 || Answer[Size - 1] || Answer[Size - 2];) {
    constexpr size_t Piece = 4096;
    Answer = static_cast<char *>(realloc(Answer, Size + Piece));
    ssize_t Count = Answer ? read(Socket, Answer + Size, Piece) : 0;
    if (Count == 0 || (Count < 0 && errno != EINTR))
      return nullptr;
    Size += Count > 0 ? Count : 0;
  }
  return Answer;
}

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
  if (HasAsked ? getpid() != Owner : !IsLinker || Status == 0)
    return;
  if (__atomic_exchange_n(&HasEnded, true, __ATOMIC_ACQ_REL))
    return;
  char Text[16];
  snprintf(Text, sizeof Text, "%d", Status & 0xff);
  say("exit ", Text);
  if (IsLinker && connectToPasslens())
    say("link-end"), say(Text), readAnswer();
}

[[gnu::constructor]] void awaitEnd() {
  if (!dl_iterate_phdr)
    return;
  findNext(RealExit, "_exit");
  IsLinker = &program_invocation_short_name && isLinker(program_invocation_short_name);
  if (IsLinker && on_exit)
    on_exit(atEnd, nullptr);
}

void ask(const char *Call, void *Real) {
  if (!connectToPasslens())
    return;
  LoadedFile Library = fileAt(Real);
  unsigned Parts[3] = {};
  if (void *Tell = definitionFrom(Library.Name, "LLVMGetVersion"))
    reinterpret_cast<void (*)(unsigned *, unsigned *, unsigned *)>(Tell)(Parts, Parts + 1, Parts + 2);
  char Version[48], Count[24];
  snprintf(Count, sizeof Count, "%zu", Job ? JobWords : 0);
  snprintf(Version, sizeof Version, "%u.%u.%u", Parts[0], Parts[1], Parts[2]);
  say(Call), say(Library.Name), say(Version), say(Count);
  for (size_t At = 0; Job && At < JobBytes; At += strlen(Job + At) + 1)
    say(Job + At);
  if (on_exit)
    on_exit(atEnd, nullptr);
  char *Answer = readAnswer();
  if (!Answer || !*Answer)
    return;
  Settings = Answer + strlen(Answer) + 1;
  // The probe names no library, so libLLVM has to be in the global scope.
  dlopen(Library.Name, RTLD_LAZY | RTLD_GLOBAL | RTLD_NOLOAD | RTLD_NODELETE);
  void *Loaded = dlopen(Answer, RTLD_NOW);
  Probe = Loaded ? reinterpret_cast<Intercept>(dlsym(Loaded, "passlensIntercept")) : nullptr;
  if (!Probe)
    say("error ", dlerror());
  WatchedLibrary = Library.Identity;
}

// What one stand-in found for its latest caller.
struct Resolved {
  const void *Caller;
  void *Real;
  const void *Library;
};

// Returns the real function. Only a call that Starts LLVM's work is a reason to ask passlens.
void *enter(Resolved &Last, const char *Symbol, const void *Caller, const char *Call, bool Starts, Word *Arguments) {
  if (Last.Caller != Caller) {
    void *Real = realFunction(Symbol, Caller);
    Last = {Caller, Real, fileAt(Real).Identity};
  }
  void *Real = Last.Real;
  if (Starts && !__atomic_load_n(&HasAsked, __ATOMIC_ACQUIRE)) {
    pthread_mutex_lock(&Lock);
    if (!HasAsked)
      ask(Call, Real);
    __atomic_store_n(&HasAsked, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&Lock);
  }
  if (__atomic_load_n(&HasAsked, __ATOMIC_ACQUIRE) && Probe && Last.Library == WatchedLibrary)
    Probe(Call, Real, Arguments);
  return Real;
}
} // namespace

#define STAND_IN(Name, Result, Call, Starts, Symbol)                                                                   \
  EXPORTED Result Name(Word, Word, Word, Word) asm(Symbol);                                                            \
  Result Name(Word A, Word B, Word C, Word D) {                                                                        \
    static thread_local Resolved Last;                                                                                 \
    Word Arguments[] = {A, B, C, D};                                                                                   \
    void *Real = enter(Last, Symbol, __builtin_return_address(0), Call, Starts, Arguments);                            \
    return reinterpret_cast<Result (*)(Word, Word, Word, Word)>(Real)(A, B, C, D);                                     \
  }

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
  if (Folder && *Folder && !__atomic_load_n(&HasAsked, __ATOMIC_ACQUIRE) && !__atomic_exchange_n(&HasTold, true, __ATOMIC_RELAXED)) {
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
EXPORTED const char *passlensSettings() { return Settings; }
