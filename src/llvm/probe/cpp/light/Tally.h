// The way into Tally.cpp, which is compiled apart, and optimised.
#pragma once

#include "../support/Stream.h"

namespace llvm {
class PassInstrumentationCallbacks;
}

namespace PASSLENS_NAMESPACE {
// The module has to outlast the callbacks, since its outcome is reported when they go.
void tallyPasses(PassInstrumentationCallbacks &Events, std::function<void(Stream &)> BeforeFirstPass);
} // namespace
