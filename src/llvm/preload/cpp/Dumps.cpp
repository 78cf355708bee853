// Has a host that the probe cannot enter write its own dumps into files, within the one run that the user asked for.
// It needs no header of LLVM's.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <functional>
#include <link.h>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {
using std::string_view;

void *Mlir;
const char *Folder;

// They are read in the order of their names.
int openLog(const char *Kind) {
  static std::atomic<unsigned> Count;
  char Path[4096];
  snprintf(Path, sizeof Path, "%s/%010d-%010u.%s", Folder, getpid(), Count++, Kind);
  return open(Path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

bool startsWith(string_view Text, string_view Start) { return Text.substr(0, Start.size()) == Start; }

// Nothing marks the end of a dump, but whatever else LLVM or MLIR has to say starts with such a line.
bool startsMessage(string_view Line) {
  for (string_view Start : {"error: ", "warning: ", "remark: ", "LLVM ERROR", "PLEASE ", "// -----//", "===-", "loc("})
    if (startsWith(Line, Start))
      return true;
  for (string_view Part : {": error: ", ": warning: ", ": remark: ", ": Assertion `"})
    if (string_view(" \t@!;%").find(Line[0]) == string_view::npos && Line.find(Part) != string_view::npos)
      return true;
  return false;
}

// Whether the user has asked for the dumps too.
bool ShowsDumps;

// What one thread writes to standard error.
struct Errors {
  ~Errors() { endLine(), close(Log); }

  void endLine() {
    if (Line.empty())
      return;
    bool Starts = string_view(Line).substr(0, 10).find("*** IR ") != string_view::npos || startsWith(Line, "Running pass: ");
    IsInDump = Starts || (IsInDump && !startsMessage(Line));
    if (IsInDump && Owner != getpid())
      Log = openLog("llvm"), Owner = getpid();
    for (int File : {Owner == getpid() ? Log : -1, IsInDump && !ShowsDumps ? -1 : STDERR_FILENO})
      [[maybe_unused]] ssize_t Written = File < 0 ? 0 : write(File, Line.data(), Line.size());
    Line.clear();
  }

  std::string Line;
  bool IsInDump = false;
  int Log = -1;
  pid_t Owner = 0;
};

ssize_t divertingWrite(int File, const char *Bytes, size_t Count) {
  static thread_local Errors Own;
  if (File != STDERR_FILENO)
    return write(File, Bytes, Count);
  for (char Letter : string_view(Bytes, Count))
    if (Own.Line += Letter; Letter == '\n')
      Own.endLine();
  return Count;
}

// Only this library's calls go elsewhere, so the host's own messages stay as they are.
bool divertWrites(const link_map &Library) {
  auto Entry = [&](ElfW(Sxword) Tag) -> ElfW(Addr) {
    for (const ElfW(Dyn) *At = Library.l_ld; At->d_tag != DT_NULL; ++At)
      if (At->d_tag == Tag)
        return At->d_un.d_val;
    return 0;
  };
  const auto *Symbols = reinterpret_cast<const ElfW(Sym) *>(Entry(DT_SYMTAB));
  bool IsDone = false;
  for (auto [Table, Size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
    const auto *First = reinterpret_cast<const ElfW(Rela) *>(Entry(Table)), *End = First + Entry(Size) / sizeof *First;
    for (const char *Names = reinterpret_cast<const char *>(Entry(DT_STRTAB)); First != End; ++First)
      if (!strcmp(Names + Symbols[ELF64_R_SYM(First->r_info)].st_name, "write")) {
        ElfW(Addr) Slot = Library.l_addr + First->r_offset, Page = getpagesize();
        if (mprotect(reinterpret_cast<void *>(Slot / Page * Page), Page, PROT_READ | PROT_WRITE) != 0)
          return false;
        *reinterpret_cast<decltype(&divertingWrite) *>(Slot) = divertingWrite, IsDone = true;
      }
  }
  return IsDone;
}

template <typename Function> Function *find(void *Library, const char *Symbol) { return reinterpret_cast<Function *>(dlsym(Library, Symbol)); }

// Larger than the class that it stands for, in any version.
struct alignas(8) Opaque {
  char Bytes[512];
};

using Filter = std::function<bool(void *, void *)>;
void (*OpenStream)(Opaque *, int File, bool Closes, bool IsUnbuffered, int Kind);
void (*MakeFlags)(Opaque *);
void (*AddLocations)(Opaque *, bool, bool);
void (*EnablePrinting)(void *, Filter, Filter, bool ModuleScope, bool OnlyChanges, bool OnlyFailures, Opaque *, Opaque);

bool findMlirPrinter() {
  auto Take = [](auto &Pointer, const char *Symbol) { return Pointer = find<std::remove_reference_t<decltype(*Pointer)>>(Mlir, Symbol); };
  return Take(OpenStream, "_ZN4llvm14raw_fd_ostreamC1EibbNS_11raw_ostream11OStreamKindE") && Take(MakeFlags, "_ZN4mlir15OpPrintingFlagsC1Ev") &&
         Take(AddLocations, "_ZN4mlir15OpPrintingFlags15enableDebugInfoEbb") &&
         Take(EnablePrinting, "_ZN4mlir11PassManager16enableIRPrintingESt8functionIFbPNS_4PassEPNS_9OperationEEES7_bbbRN4llvm11raw_ostreamENS_15OpPrintingFlagsE");
}

std::mutex Lock;
auto &Printing = *new std::set<void *>;

// It lives as long as its manager.
struct MlirLog {
  explicit MlirLog(void *Manager) : Manager(Manager) { OpenStream(&Stream, File, false, true, 0); }
  ~MlirLog() {
    std::lock_guard Guard(Lock);
    Printing.erase(Manager), close(File);
  }
  void *Manager;
  int File = openLog("mlir");
  Opaque Stream;
};
} // namespace

EXPORTED int passlensMlir(const char *Call, void *, void **Arguments) {
  if (std::lock_guard Guard(Lock); strcmp(Call, "run") || !Printing.insert(Arguments[0]).second)
    return -1;
  auto Log = std::make_shared<MlirLog>(Arguments[0]);
  Filter All = [Log](void *, void *) { return Log->File >= 0; };
  Opaque Flags;
  MakeFlags(&Flags), AddLocations(&Flags, true, false);
  EnablePrinting(Arguments[0], All, All, false, false, false, &Log->Stream, Flags);
  return -1;
}

// The settings are FOLDER; and for LLVM any number of OPTION and VARIABLE, and perhaps SHOWS_DUMPS.
EXPORTED bool passlensStart(const char *Path, const char *Settings, void (*)()) {
  std::vector<const char *> Options = {""};
  std::vector<char *> Variables;
  for (; *Settings; Settings += strlen(Settings) + 1) {
    char *Value = const_cast<char *>(strchr(Settings, '=') + 1);
    if (startsWith(Settings, "FOLDER="))
      Folder = Value;
    else if (startsWith(Settings, "OPTION="))
      Options.push_back(Value);
    else if (startsWith(Settings, "VARIABLE="))
      Variables.push_back(Value);
    else
      ShowsDumps = true;
  }
  void *Library = dlopen(Path, RTLD_LAZY | RTLD_NOLOAD);
  if (Options.size() == 1)
    return (Mlir = Library) && findMlirPrinter();
  auto *Parse = find<void(int, const char *const *, const char *)>(Library, "LLVMParseCommandLineOptions");
  auto *ParseOne = find<void(const char *, const char *)>(Library, "LLVMPY_SetCommandLine");
  // LLVM may be in a library that this one needs.
  Dl_info Found;
  void *Owner, *Either = Parse ? reinterpret_cast<void *>(Parse) : reinterpret_cast<void *>(ParseOne);
  if (!Library || !Either || !dladdr1(Either, &Found, &Owner, RTLD_DL_LINKMAP) || !divertWrites(*static_cast<link_map *>(Owner)))
    return false;
  for (size_t At = 1; At < Options.size() && !Parse; ++At)
    ParseOne("", Options[At]);
  if (Parse)
    Parse(Options.size(), Options.data(), "");
  std::for_each(Variables.begin(), Variables.end(), putenv);
  return true;
}
