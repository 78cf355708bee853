// Tells passlens what the probe could not record. It needs no stream, as there may be none yet.
#pragma once

#include "Settings.h"
#include <fcntl.h>
#include <unistd.h>

namespace PASSLENS_NAMESPACE {
// Appends a line to a file in the streams folder.
inline void noteInFile(const Twine &Name, const Twine &Text) {
  if (!Settings::get().Streams)
    return;
  int File = open((Twine(Settings::get().Streams) + "/" + Name).str().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  std::string Line = (Text + "\n").str();
  [[maybe_unused]] ssize_t Written = write(File, Line.data(), Line.size());
  close(File);
}

inline void reportLoss(const Twine &Missing, const Twine &Cause) { noteInFile("losses", Missing + "\t" + Cause); }
} // namespace
