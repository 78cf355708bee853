// Tells passlens what the probe could not record. It needs no stream, as there may be none yet.
#pragma once

#include "Settings.h"
#include <fcntl.h>
#include <unistd.h>

namespace {
// Appends a line to the file `losses` in the streams folder: what is missing, a tab, and why.
inline void reportLoss(const Twine &Missing, const Twine &Cause) {
  if (!Settings::get().Streams)
    return;
  int File = open((Twine(Settings::get().Streams) + "/losses").str().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  std::string Line = (Missing + "\t" + Cause + "\n").str();
  [[maybe_unused]] ssize_t Written = write(File, Line.data(), Line.size());
  close(File);
}
} // namespace
