// What the example plugins share: the headers, whose place depends on LLVM's version.
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

// Lets pipeline text name a pass, and makes LLVM print it by that name.
template <typename Pass, typename Manager = llvm::FunctionPassManager>
void registerByName(llvm::PassBuilder &Builder, llvm::StringRef Name) {
  if (llvm::PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks())
    Callbacks->addClassToPassName(Pass::name(), Name);
  Builder.registerPipelineParsingCallback(
      [Name](llvm::StringRef Asked, Manager &Passes, llvm::ArrayRef<llvm::PassBuilder::PipelineElement>) {
        if (Asked == Name)
          Passes.addPass(Pass());
        return Asked == Name;
      });
}

#endif
