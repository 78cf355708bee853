// A small clang for Debian's static libraries, as vendors ship one with LLVM linked in.
#include "clang/Driver/Compilation.h"
#include "clang/Driver/Driver.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/FrontendTool/Utils.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace clang;

int main(int Count, const char **Arguments) {
  llvm::InitLLVM Initialized(Count, Arguments);
  llvm::InitializeNativeTarget(), llvm::InitializeNativeTargetAsmPrinter(), llvm::InitializeNativeTargetAsmParser();
  DiagnosticOptions Options;
  DiagnosticsEngine Diagnostics(DiagnosticIDs::create(), Options, new TextDiagnosticPrinter(llvm::errs(), Options));
  ArrayRef<const char *> Words(Arguments, Count);
  if (Count > 1 && Words[1] == StringRef("-cc1")) {
    CompilerInstance Compiler;
    bool IsValid = CompilerInvocation::CreateFromArgs(Compiler.getInvocation(), Words.drop_front(2), Diagnostics);
    Compiler.createVirtualFileSystem(), Compiler.createDiagnostics();
    return !(IsValid && ExecuteCompilerInvocation(&Compiler));
  }
  driver::Driver Driver(llvm::sys::fs::getMainExecutable(Words[0], nullptr), llvm::sys::getDefaultTargetTriple(), Diagnostics);
  std::unique_ptr<driver::Compilation> Jobs(Driver.BuildCompilation(Words));
  SmallVector<std::pair<int, const driver::Command *>> Failed;
  return Jobs->containsError() || Driver.ExecuteCompilation(*Jobs, Failed) || !Failed.empty();
}
