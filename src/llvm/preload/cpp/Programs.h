// Stands in for the calls that start a program, to keep LD_PRELOAD from those that it would disturb, and to get past sccache,
// which would keep it from the compiler.
//
// This may run after vfork, so it takes no memory and no lock. It calls no function that a sanitizer checks, since a
// sanitizer does not see what this code has initialised.
#pragma once

#include "Connection.h"
#include <spawn.h>
#include <stdarg.h>

extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace {
using Words = char *const *;
constexpr size_t LongestPath = 4096;

struct {
  decltype(&execve) Exec, ExecOnPath;
  decltype(&posix_spawn) Spawn, SpawnOnPath;
  // As LD_PRELOAD names this library.
  const char *OwnPath;
} Libc;

// Another library's constructor may start a program before this one has run.
[[gnu::constructor]] void findLibc() {
  if (Libc.OwnPath || !dl_iterate_phdr)
    return;
  findNext(Libc.Exec, "execve"), findNext(Libc.ExecOnPath, "execvpe");
  findNext(Libc.Spawn, "posix_spawn"), findNext(Libc.SpawnOnPath, "posix_spawnp");
  Libc.OwnPath = fileAt(&Libc).Name;
}

template <typename Item> size_t lengthOf(const Item *List) {
  size_t Length = 0;
  while (List && List[Length])
    ++Length;
  return Length;
}

const char *valueIn(Words Environment, const char *NameAndSign) {
  for (; Environment && *Environment; ++Environment)
    if (const char *Value = after(*Environment, NameAndSign))
      return Value;
  return nullptr;
}

const char *baseName(const char *Path) {
  for (const char *At = Path; *At; ++At)
    if (*At == '/')
      Path = At + 1;
  return Path;
}

bool mayUse(const char *Path, int Mode) { return syscall(SYS_faccessat, AT_FDCWD, Path, Mode) == 0; }

bool isNamedSccache(const char *Path) {
  const char *Rest = after(baseName(Path), "sccache");
  return Rest && !*Rest;
}

// sccache then stands for the next program of that name on PATH.
bool isLinkToSccache(const char *Path) {
  char Target[LongestPath];
  long Length = syscall(SYS_readlinkat, AT_FDCWD, Path, Target, sizeof Target - 1);
  Target[Length > 0 ? Length : 0] = 0;
  return !isNamedSccache(Path) && isNamedSccache(Target);
}

// Name itself if it has a folder or is not found.
const char *onPath(const char *Name, Words Environment, char (&Found)[LongestPath], bool PassesSccache) {
  const char *Folders = baseName(Name) == Name ? valueIn(Environment, "PATH=") : nullptr;
  for (size_t Length = lengthOf(Name); Folders && *Folders; Folders += *Folders == ':') {
    size_t Size = 0;
    for (; *Folders && *Folders != ':'; ++Folders)
      if (Size < LongestPath)
        Found[Size++] = *Folders;
    if (Size + Length + 3 > LongestPath)
      continue;
    if (Size == 0)
      Found[Size++] = '.';
    Found[Size++] = '/';
    for (size_t At = 0; At <= Length; ++At)
      Found[Size + At] = Name[At];
    if (mayUse(Found, X_OK) && !(PassesSccache && isLinkToSccache(Found)))
      return Found;
  }
  return Name;
}

bool isForAnotherMachine(const char *Program) {
  ElfW(Ehdr) Header;
  long File = syscall(SYS_openat, AT_FDCWD, Program, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  bool IsElf = syscall(SYS_pread64, File, &Header, sizeof Header, 0L) == sizeof Header && after(reinterpret_cast<char *>(&Header), ELFMAG);
  syscall(SYS_close, File);
  return IsElf && (Header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] || Header.e_machine != __ehdr_start.e_machine);
}

// A loader that cannot load the library warns of it, as in a chroot or under an emulator. The one that ldd runs lists it.
bool wouldBeDisturbed(const char *Program, Words Environment) {
  return valueIn(Environment, "LD_TRACE_LOADED_OBJECTS=") || !mayUse(Libc.OwnPath, R_OK) || after(baseName(Program), "qemu-") ||
         isForAnotherMachine(Program);
}

// Returns whether the variable still names a library.
bool copyWithoutOwnPath(const char *Variable, char *Copy) {
  char *End = Copy;
  for (const char *Rest; *Variable;)
    if ((Rest = after(Variable, Libc.OwnPath)))
      End -= End[-1] == ':', Variable = Rest + (End[-1] == '=' && *Rest);
    else
      *End++ = *Variable++;
  *End = 0;
  return End[-1] != '=';
}

// A static compiler takes no preloaded library. So its caller waits here, while passlens runs a copy of the command.
void announce(const char *Program, Words Arguments) {
  Connection Own = {nullptr};
  char Count[24], Answer;
  if (!connectToPasslens(Own))
    return;
  snprintf(Count, sizeof Count, "%zu", lengthOf(Arguments));
  say(Own, "program"), say(Own, Program), say(Own, "0.0.0"), say(Own, Count);
  while (*Arguments)
    say(Own, *Arguments++);
  while (read(Own.Socket, &Answer, 1) < 0 && errno == EINTR)
    continue;
  close(Own.Socket);
}

// Calls Run(File, Searches, Arguments, Environment), which is the real function.
template <typename Runner> int start(const char *File, bool Searches, Words Arguments, Words Environment, Runner Run) {
  findLibc();
  const char *Folder = valueIn(Environment, "PASSLENS_PRELOAD="), *Preloaded = valueIn(Environment, "LD_PRELOAD=");
  if (!File || !Preloaded)
    return Run(File, Searches, Arguments, Environment);
  int Error = errno;
  char Found[LongestPath];
  const char *Program = Searches ? onPath(File, environ, Found, false) : File;
  // A daemon may outlive the recording, whose folder is then gone.
  bool IsWatched = Folder && mayUse(Folder, X_OK);
  size_t Count = lengthOf(Arguments);
  // sccache still gets its own options, and a question such as `rustc -vV`.
  if (IsWatched && isNamedSccache(Program) && Count > 2 && *Arguments[1] != '-' && (Count > 3 || *Arguments[2] != '-')) {
    File = *++Arguments, Program = onPath(File, Environment, Found, true);
    File = Program, Searches = true, --Count;
  } else if (const char *Rest = IsWatched && isNamedSccache(Program) && Count == 2 ? after(Arguments[1], "--stop-server") : nullptr; Rest && !*Rest) {
    // The compiles would have started a server.
    const char *Script = "LD_PRELOAD=; \"$0\" --start-server >/dev/null 2>&1; exec \"$0\" --stop-server";
    const char *Shell[] = {"sh", "-c", Script, Program, nullptr};
    errno = Error;
    return Run("/bin/sh", false, const_cast<Words>(Shell), Environment);
  } else if (IsWatched && Count > 0 && isLinkToSccache(Program)) {
    File = Program = onPath(baseName(File), Environment, Found, true), Searches = true;
  }
  char *Said[Count + 1], *Kept[lengthOf(Environment) + 1], **End = Kept, Shorter[lengthOf(Preloaded) + sizeof "LD_PRELOAD="];
  // A compiler finds its own files by its first argument.
  if (File == Found) {
    for (size_t At = 0; At <= Count; ++At)
      Said[At] = At ? Arguments[At] : Found;
    Arguments = Said;
  }
  if (IsWatched && Count > 1 && isWanted(baseName(Program)) && mayUse(Program, X_OK))
    announce(Program, Arguments);
  if (wouldBeDisturbed(Program, Environment)) {
    for (; *Environment; ++Environment)
      if (after(*Environment, "LD_PRELOAD=") != Preloaded)
        *End++ = *Environment;
      else if (copyWithoutOwnPath(*Environment, Shorter))
        *End++ = Shorter;
    *End = nullptr, Environment = Kept;
  }
  errno = Error;
  return Run(File, Searches, Arguments, Environment);
}

int exec(const char *File, bool Searches, Words Arguments, Words Environment) {
  return start(File, Searches, Arguments, Environment, [](const char *File, bool Searches, Words Arguments, Words Environment) {
    return (Searches ? Libc.ExecOnPath : Libc.Exec)(File, Arguments, Environment);
  });
}

// The environment may follow the null that ends the arguments.
int execList(const char *File, bool Searches, bool HasEnvironment, const char *First, va_list Rest) {
  size_t Count = 0;
  va_list Counted;
  va_copy(Counted, Rest);
  for (const char *Word = First; Word; Word = va_arg(Counted, char *))
    ++Count;
  va_end(Counted);
  char *Arguments[Count + 1];
  for (size_t At = 0; At <= Count; ++At)
    Arguments[At] = At ? va_arg(Rest, char *) : const_cast<char *>(First);
  return exec(File, Searches, Arguments, HasEnvironment ? va_arg(Rest, Words) : environ);
}
} // namespace

EXPORTED int execve(const char *File, Words Arguments, Words Environment) noexcept { return exec(File, false, Arguments, Environment); }
EXPORTED int execvpe(const char *File, Words Arguments, Words Environment) noexcept { return exec(File, true, Arguments, Environment); }
EXPORTED int execv(const char *File, Words Arguments) noexcept { return exec(File, false, Arguments, environ); }
EXPORTED int execvp(const char *File, Words Arguments) noexcept { return exec(File, true, Arguments, environ); }

#define EXEC_LIST(Name, Searches, HasEnvironment)                                                                      \
  EXPORTED int Name(const char *File, const char *First, ...) noexcept {                                               \
    va_list Rest;                                                                                                      \
    va_start(Rest, First);                                                                                             \
    int Result = execList(File, Searches, HasEnvironment, First, Rest);                                                \
    va_end(Rest);                                                                                                      \
    return Result;                                                                                                     \
  }
EXEC_LIST(execl, false, false)
EXEC_LIST(execlp, true, false)
EXEC_LIST(execle, false, true)

#define SPAWN(Name, IsOnPath)                                                                                          \
  EXPORTED int Name(pid_t *Id, const char *File, const posix_spawn_file_actions_t *Actions,                            \
                    const posix_spawnattr_t *Attributes, Words Arguments, Words Environment) {                         \
    return start(File, IsOnPath, Arguments, Environment, [=](const char *File, bool Searches, Words Arguments, Words Environment) { \
      return (Searches ? Libc.SpawnOnPath : Libc.Spawn)(Id, File, Actions, Attributes, Arguments, Environment);        \
    });                                                                                                                \
  }
SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)
