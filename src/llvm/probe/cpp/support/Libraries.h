// Which loaded library holds what.
#pragma once

#include "Compat.h"
#include <dlfcn.h>
#if __has_include(<link.h>)
#include <link.h>
#endif

namespace PASSLENS_NAMESPACE {
// The entry point of a plugin that the host has loaded.
inline void *entryPointOf(const std::string &Path) {
  void *Library = dlopen(Path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return Library ? dlsym(Library, "llvmGetPassPluginInfo") : nullptr;
}

// The file that holds an address. Its fields are null for the heap.
inline Dl_info libraryAt(const void *Address) {
  Dl_info Library = {};
  dladdr(Address, &Library);
  return Library;
}

// Stands for that file, or is null. dladdr would also search all of libLLVM's symbols. The program's own Name is empty.
inline const void *fileHolding(const void *Address, const char **Name = nullptr) {
#if !__has_include(<link.h>)
  return libraryAt(Address).dli_fbase;
#else
  struct Search {
    uintptr_t Address;
    const void *File;
    const char *Name;
  } Wanted{reinterpret_cast<uintptr_t>(Address), nullptr, ""};
  auto Visit = [](dl_phdr_info *File, size_t, void *Data) -> int {
    Search &Wanted = *static_cast<Search *>(Data);
    for (const auto &Segment : make_range(File->dlpi_phdr, File->dlpi_phdr + File->dlpi_phnum))
      if (Segment.p_type == PT_LOAD && Wanted.Address - (File->dlpi_addr + Segment.p_vaddr) < Segment.p_memsz)
        Wanted.File = File->dlpi_phdr, Wanted.Name = File->dlpi_name;
    return Wanted.File != nullptr;
  };
  dl_iterate_phdr(Visit, &Wanted);
  if (Name)
    *Name = Wanted.Name;
  return Wanted.File;
#endif
}
} // namespace
