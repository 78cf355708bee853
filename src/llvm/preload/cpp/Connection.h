// Finds the functions that this library hides, asks passlens what to do with a host, and loads what it names.
//
// Each message is a text that ends with a zero byte. The process sends the call's name, the path of its
// library, LLVM's version, and the number and the words of the job that a clang runs. passlens answers
// with the probe's path and with NAME=VALUE for each setting, and ends with an empty text. Later the process
// may send `error CAUSE` and `exit STATUS`. A probe that has `passlensStart` gets `ready` sent, or after an
// error another answer.
#pragma once

#include "Libc.h"
#include <sys/socket.h>
#include <sys/un.h>

namespace {
// What follows Start in Text, or null.
const char *after(const char *Text, const char *Start) {
  while (*Start && *Text == *Start)
    ++Text, ++Start;
  return *Start ? nullptr : Text;
}

// An argument that fits a register.
using Word = void *;

// A process has one for LLVM, one for MLIR, and one for a library that hides its LLVM.
struct Connection {
  // The probe's function that takes each call.
  const char *EntryPoint;
  bool HasAsked = false;
  int Socket = -1;
  pid_t Owner = 0;
  char *Settings = nullptr;
  const void *Library = nullptr;
  int (*Probe)(const char *Call, void *Real, Word *Arguments) = nullptr;
} Llvm = {"passlensIntercept"}, Mlir = {"passlensMlir"}, Hidden = {nullptr};

// A message for each word.
char *Job;
size_t JobBytes, JobWords;

// The definition that this file or one of its libraries has, unless that is this library's.
void *definitionFrom(const char *File, const char *Symbol) {
  void *Handle = File && *File ? dlopen(File, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void *Found = Handle ? dlsym(Handle, Symbol) : nullptr;
  if (Handle)
    dlclose(Handle);
  return Found && fileAt(Found).Identity != fileAt(&Job).Identity ? Found : nullptr;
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

void say(const Connection &To, const char *Start, const char *Rest = "") {
  if (To.Socket < 0 || getpid() != To.Owner)
    return;
  send(To.Socket, Start, strlen(Start), MSG_NOSIGNAL);
  send(To.Socket, Rest, strlen(Rest) + 1, MSG_NOSIGNAL);
}

// The folder's own path may be too long for a socket's address.
bool connectToPasslens(Connection &Own) {
  const char *Path = getenv("PASSLENS_PRELOAD");
  if (!Path || !*Path)
    return false;
  Own.Socket = -1, Own.Owner = getpid();
  int Folder = open(Path, O_PATH | O_CLOEXEC), Low = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), Result;
  sockaddr_un Address = {AF_UNIX, {}};
  snprintf(Address.sun_path, sizeof Address.sun_path, "/proc/self/fd/%d/socket", Folder);
  while ((Result = connect(Low, reinterpret_cast<sockaddr *>(&Address), sizeof Address)) != 0 && errno == EINTR)
    continue;
  // The host's own files keep the numbers that they would have had, as far as `ulimit -n` allows.
  for (int Least = 200; Result == 0 && Own.Socket < 0 && Least > 0; Least /= 2)
    Own.Socket = fcntl(Low, F_DUPFD_CLOEXEC, Least);
  close(Low);
  close(Folder);
  return Own.Socket >= 0;
}

// Null if passlens has gone, or leaves this process alone.
char *readAnswer(const Connection &From) {
  char *Answer = nullptr;
  for (size_t Size = 0; Size < 2 || Answer[Size - 1] || Answer[Size - 2];) {
    constexpr size_t Piece = 4096;
    Answer = static_cast<char *>(realloc(Answer, Size + Piece));
    ssize_t Count = Answer ? read(From.Socket, Answer + Size, Piece) : 0;
    if (Count == 0 || (Count < 0 && errno != EINTR))
      return nullptr;
    Size += Count > 0 ? Count : 0;
  }
  return Answer;
}

// Whether passlens wants to hear of a library or a program of this name. It has a file for each, named up to the first dot.
bool isWanted(const char *Name) {
  const char *Folder = getenv("PASSLENS_PRELOAD");
  char Path[4096];
  int Error = errno, Length = 0;
  while (Name[Length] && Name[Length] != '.')
    ++Length;
  bool IsThere = Folder && *Folder && snprintf(Path, sizeof Path, "%s/host-%.*s", Folder, Length, Name) > 0 && syscall(SYS_faccessat, AT_FDCWD, Path, F_OK) == 0;
  errno = Error;
  return IsThere;
}

// With BUILD_SHARED_LIBS, these libraries are the parts of one MLIR.
const void *wholeOf(LoadedFile Library) {
  const char *Parts[] = {"/libMLIRIR.so", "/libMLIRPass.so", "/libMLIRPluginsLib.so", "/libMLIRRewrite.so"};
  for (const char *Rest = Library.Name; *Rest; ++Rest)
    for (const char *Part : Parts)
      if (after(Rest, Part))
        return &Mlir;
  return Library.Identity;
}

// Returns whether passlens has heard of the process.
bool ask(Connection &Own, const char *Call, LoadedFile Library) {
  if (!connectToPasslens(Own))
    return false;
  unsigned Parts[3] = {};
  if (void *Tell = definitionFrom(Library.Name, "LLVMGetVersion"))
    reinterpret_cast<void (*)(unsigned *, unsigned *, unsigned *)>(Tell)(Parts, Parts + 1, Parts + 2);
  char Version[48], Count[24];
  snprintf(Count, sizeof Count, "%zu", Job ? JobWords : 0);
  snprintf(Version, sizeof Version, "%u.%u.%u", Parts[0], Parts[1], Parts[2]);
  say(Own, Call), say(Own, Library.Name), say(Own, Version), say(Own, Count);
  for (size_t At = 0; Job && At < JobBytes; At += strlen(Job + At) + 1)
    say(Own, Job + At);
  Own.Library = wholeOf(Library);
  static Connection *Starting;
  for (char *Answer; (Answer = readAnswer(Own)) && *Answer; Own.Probe = nullptr) {
    Own.Settings = Answer + strlen(Answer) + 1;
    // The probe for LLVM names no library, so libLLVM has to be in the global scope.
    bool IsForLlvm = &Own == &Llvm;
    if (IsForLlvm)
      dlopen(Library.Name, RTLD_LAZY | RTLD_GLOBAL | RTLD_NOLOAD | RTLD_NODELETE);
    void *Loaded = dlopen(Answer, RTLD_NOW);
    const char *Error = Loaded ? "the probe failed its self-test" : dlerror();
    if (Loaded) {
      auto *Start = reinterpret_cast<bool (*)(const char *, const char *, void (*)())>(dlsym(Loaded, "passlensStart"));
      Own.Probe = Own.EntryPoint ? reinterpret_cast<decltype(Own.Probe)>(dlsym(Loaded, Own.EntryPoint)) : nullptr;
      dlerror(), Starting = &Own;
      if (!Start)
        break;
      if (Start(Library.Name, Own.Settings, [] { Starting->HasAsked = true; })) {
        say(Own, "ready");
        break;
      }
    }
    say(Own, "error ", Error);
    if (!Loaded && IsForLlvm)
      break;
  }
  return true;
}
} // namespace
