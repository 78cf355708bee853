// The library goes into programs of any libc, old or new, and into those that have none. So it names no library and no
// version of a symbol, and each symbol may be missing. Only a program that has a function calls the stand-in that needs it.
#pragma once

// With these, the headers would name symbols that older libcs lack.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

asm(".weak __errno_location, __tls_get_addr, close, connect, dlclose, dlerror, dprintf, environ, fcntl, getenv, getpid\n"
    ".weak memcpy, memset, open, openat, pthread_mutex_lock, pthread_mutex_unlock, read, realloc\n"
    ".weak send, snprintf, socket, strlen, syscall");
// The code asks whether these are there.
#pragma weak dl_iterate_phdr
#pragma weak dlsym
#pragma weak on_exit
#pragma weak program_invocation_short_name
#pragma weak _r_debug
// Before version 2.34, glibc has only this in a program that is not linked to libdl.
extern "C" [[gnu::weak]] void *_dl_sym(void *Handle, const char *Name, void *Caller);

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {
struct LoadedFile {
  // Empty for the program itself.
  const char *Name;
  const void *Identity;
};

// dladdr would also search all of libLLVM's symbols, which takes a millisecond.
LoadedFile fileAt(const void *Address) {
  LoadedFile Found = {"", Address};
  auto Visit = [](dl_phdr_info *File, size_t, void *Data) -> int {
    auto &Found = *static_cast<LoadedFile *>(Data);
    ElfW(Addr) Offset = reinterpret_cast<ElfW(Addr)>(Found.Identity) - File->dlpi_addr;
    for (const ElfW(Phdr) *Segment = File->dlpi_phdr; Segment < File->dlpi_phdr + File->dlpi_phnum; ++Segment)
      if (Segment->p_type == PT_LOAD && Offset - Segment->p_vaddr < Segment->p_memsz)
        return Found = {File->dlpi_name, File->dlpi_phdr}, 1;
    return 0;
  };
  dl_iterate_phdr(Visit, &Found);
  return Found;
}

// The definition that this library's hides.
template <typename Function> void findNext(Function &Found, const char *Symbol) {
  void *Own = reinterpret_cast<void *>(&fileAt);
  Found = reinterpret_cast<Function>(dlsym ? dlsym(RTLD_NEXT, Symbol) : _dl_sym ? _dl_sym(RTLD_NEXT, Symbol, Own) : nullptr);
}
} // namespace
