// The way into the probe, for its parts that make or find a PassBuilder.
#pragma once

#include "../support/BuilderCompat.h"

namespace PASSLENS_NAMESPACE {
void attachProbe(PassBuilder &Builder);
} // namespace
