// Tries borrowed headers on a small module, in a fork of the host. Its library may load nowhere else.
#pragma once

#include "Run.h"
#include <sys/wait.h>

// The test calls these by name, and gives each object more room than any version needs.
#define PASSLENS_HOST(Result, Name, Symbol, ...) extern "C" [[gnu::weak]] Result Name(__VA_ARGS__) asm(Symbol);
PASSLENS_HOST(void, makeArith, "_ZN4mlir5arith12ArithDialectC1EPNS_11MLIRContextE", void *, mlir::MLIRContext *)
PASSLENS_HOST(bool, parseInto, "_ZN4mlir17parseSourceStringEN4llvm9StringRefEPNS_5BlockERKNS_12ParserConfigES1_PNS_12LocationAttrE",
              llvm::StringRef, mlir::Block *, void *, llvm::StringRef, void *)
extern "C" [[gnu::weak]] char ArithId[] asm("_ZN4mlir6detail14TypeIDResolverINS_5arith12ArithDialectEvE2idE");

namespace mlir {
[[gnu::weak]] std::unique_ptr<Pass> createCanonicalizerPass();
} // namespace mlir

namespace PASSLENS_NAMESPACE {
inline void *room() { return calloc(1, 4096); }

// Looks at the step while it is still open.
struct Examiner : mlir::PassInstrumentation {
  void runAfterPass(mlir::Pass *, Operation *Op) override {
    mlir::emitRemark(Op->getLoc(), "heard");
    const Step &Seen = *CurrentStep;
    const Rewrite &Applied = Seen.Applied.Rewrites.at(0);
    StringRef Place = "\x06test.c\x07\x09";
    Operation &Inner = contentsOf(Op->getRegion(0).front()).front();
    LineMatcher Matcher;
    Matcher.open(Inner, 0);
    HasPassed = Applied.Pattern.contains("AddIAddConstant") && Applied.Root.Name == "arith.addi" && Applied.Made.back().Name == "arith.addi" &&
                LocationReader(Op->getContext()).chainOf(Applied.Loc).bytes() == Place && Seen.Diagnostics.at(0).Message == "heard" &&
                symbolOf(Inner) == "inner" && Matcher.match("  %0 = arith.constant 3 : i32") && hashWhole(0, *Op) != Before;
  }
  uint64_t Before = 0;
  bool HasPassed = false;
};

inline bool examine() {
  auto *Context = new (room()) mlir::MLIRContext(mlir::MLIRContext::Threading::DISABLED);
  Context->allowUnregisteredDialects();
  Context->getOrLoadDialect("arith", mlir::TypeID::getFromOpaquePointer(ArithId), [&] {
    void *Made = room();
    makeArith(Made, Context);
    return std::unique_ptr<mlir::Dialect>(static_cast<mlir::Dialect *>(Made));
  });
  auto *Top = static_cast<mlir::Block *>(room());
  mlir::Block &Parsed = *new (&contentsOf(*Top)) mlir::Block;
  StringRef Text = R"(module { module @inner {
    %a = "x.in"() : () -> i32   %one = arith.constant 1 : i32   %two = arith.constant 2 : i32
    %b = arith.addi %a, %one : i32 loc("test.c":7:9)   %c = arith.addi %b, %two : i32 loc("name"("test.c":7:9))
    "x.out"(%c) : (i32) -> () } })";
  if (!parseInto(Text, Top, new (room()) mlir::MLIRContext *(Context), "", nullptr))
    return false;
  auto *Manager = new (room()) mlir::PassManager(Context);
  Manager->addPass(mlir::createCanonicalizerPass());
  // Instrumentations hear of a pass's end in reverse order.
  Watcher::of(*Manager);
  auto *Judge = new Examiner;
  Judge->Before = hashWhole(0, Parsed.front());
  Manager->addInstrumentation(std::unique_ptr<Examiner>(Judge));
  return succeeded(Manager->run(&Parsed.front())) && Judge->HasPassed;
}

// The fork takes the probe at once, by Admit.
inline bool passesInFork(void (*Admit)()) {
  int Ends[2];
  if (pipe2(Ends, O_CLOEXEC) != 0)
    return false;
  pid_t Child = fork();
  if (Child == 0) {
    IsInFork = true;
    for (int Signal : {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGALRM})
      signal(Signal, [](int) { _exit(1); });
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO), alarm(5), Admit();
    _exit(!(examine() && write(Ends[1], "", 1) == 1));
  }
  close(Ends[1]);
  // The host may reap its children itself.
  char Byte;
  bool HasPassed = TEMP_FAILURE_RETRY(read(Ends[0], &Byte, 1)) == 1;
  close(Ends[0]);
  if (Child > 0)
    TEMP_FAILURE_RETRY(waitpid(Child, nullptr, 0));
  return HasPassed;
}
} // namespace

// The preloaded library calls this before it lets the probe in.
extern "C" __attribute__((visibility("default"))) bool passlensStart(const char *, const char *, void (*Admit)()) {
  using namespace passlens;
  // A block of MLIR 24 has one more field than one of 22.
  return !isBorrowed() || any_of(ArrayRef<size_t>({0, 8}), [&](size_t Shift) { return BlockShift = Shift, passesInFork(Admit); });
}
