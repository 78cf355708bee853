// What a pipeline is made of, in either pass manager.
#pragma once

#include "../support/Compat.h"

namespace PASSLENS_NAMESPACE {
enum class ShapeKind { Pass, Manager, Site, Owner, Close };
enum class Role { Target, Host, Plugin, Static };

// Whether this is one of LLVM's or Polly's classes that only run other passes. A plugin's class is a
// step, whatever its name ends in.
inline bool isManager(StringRef Class) {
  static constexpr StringRef Templates[] = {"PassManager", "ExtraFunctionPassManager", "ExtraLoopPassManager", "polly::FunctionToScopPassAdaptor"};
  static constexpr StringRef Classes[] = {"ModuleToFunctionPassAdaptor", "ModuleToPostOrderCGSCCPassAdaptor", "CGSCCToFunctionPassAdaptor",
                                          "FunctionToLoopPassAdaptor",   "FunctionToMachineFunctionPassAdaptor", "DevirtSCCRepeatedPass",
                                          "ModuleInlinerWrapperPass",    "CoroConditionalWrapper"};
  return Class.contains('<') ? is_contained(Templates, Class.split('<').first) : is_contained(Classes, Class);
}
} // namespace
