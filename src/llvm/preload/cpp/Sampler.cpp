// Samples a program where the kernel allows no perf events. Each process appends to a file in the folder that PASSLENS_SAMPLES
// names: a line of /proc/self/maps for each mapping, and "= ADDRESS WEIGHT" for each sample.
//
// Each thread has a timer of its own, since older kernels send a process's timer to its main thread. A timer ends with exec.
// SIGURG does no harm to a program that resets its handlers, and leaves SIGPROF to the program's own profiler.

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

namespace {
// The kernel looks at these timers only at each tick, and then tells how many periods have passed.
constexpr long Nanoseconds = 1000000;
constexpr size_t MostMappings = 4096;

char Path[4096], Maps[1 << 22];
struct {
  uintptr_t Start, End;
} Known[MostMappings];
std::atomic<size_t> KnownCount;
std::atomic_flag IsWriting = ATOMIC_FLAG_INIT;

uintptr_t addressIn(const mcontext_t &Context) {
#if defined(__x86_64__)
  return Context.gregs[REG_RIP];
#elif defined(__aarch64__)
  return Context.pc;
#elif defined(__riscv)
  return Context.__gregs[REG_PC];
#else
#error "The preloaded sampler does not know this machine's program counter."
#endif
}

void writeMaps(int File) {
  int Source = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  size_t Size = 0, Count = 0;
  for (ssize_t Read; (Read = read(Source, Maps + Size, sizeof Maps - 1 - Size)) > 0;)
    Size += Read;
  close(Source);
  Maps[Size] = 0;
  for (char *Line = Maps, *End; (End = strchr(Line, '\n')); Line = End + 1) {
    char *Rest;
    uintptr_t Start = strtoull(Line, &Rest, 16), Stop = strtoull(Rest + 1, &Rest, 16);
    if (Rest[3] == 'x' && Count < MostMappings && write(File, Line, End + 1 - Line) > 0)
      Known[Count++] = {Start, Stop};
  }
  KnownCount = Count;
}

void takeSample(int, siginfo_t *Info, void *Context) {
  if (Info->si_code != SI_TIMER)
    return;
  uintptr_t Address = addressIn(static_cast<ucontext_t *>(Context)->uc_mcontext);
  while (IsWriting.test_and_set())
    sched_yield();
  // A descriptor that stayed open could be closed and reused by the program.
  int Error = errno, File = open(Path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  size_t Index = 0;
  while (Index < KnownCount && (Address < Known[Index].Start || Address >= Known[Index].End))
    ++Index;
  if (Index == KnownCount)
    writeMaps(File);
  char Line[64];
  [[maybe_unused]] ssize_t Written = write(File, Line, snprintf(Line, sizeof Line, "= %zx %x\n", Address, Info->si_overrun + 1));
  close(File);
  errno = Error;
  IsWriting.clear();
}

struct ThreadTimer {
  timer_t Timer;
  bool Exists = false;

  void start() {
    sigevent Event = {};
    Event.sigev_notify = SIGEV_THREAD_ID, Event.sigev_signo = SIGURG, Event._sigev_un._tid = syscall(SYS_gettid);
    itimerspec Period = {{0, Nanoseconds}, {0, Nanoseconds}};
    if ((Exists = timer_create(CLOCK_THREAD_CPUTIME_ID, &Event, &Timer) == 0))
      timer_settime(Timer, 0, &Period, nullptr);
  }

  ~ThreadTimer() {
    if (Exists)
      timer_delete(Timer);
  }
};
thread_local ThreadTimer OfThisThread;

void startProcess() {
  snprintf(Path, sizeof Path, "%s/%d", getenv("PASSLENS_SAMPLES") ?: "/dev/null", getpid());
  KnownCount = 0;
  IsWriting.clear();
  OfThisThread.start();
}

[[gnu::constructor]] void install() {
  struct sigaction Action = {};
  Action.sa_sigaction = takeSample, Action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&Action.sa_mask);
  sigaction(SIGURG, &Action, nullptr);
  pthread_atfork(nullptr, nullptr, startProcess);
  startProcess();
}

struct Task {
  void *(*Run)(void *);
  void *Argument;
};

void *runSampled(void *Given) {
  Task Own = *static_cast<Task *>(Given);
  free(Given);
  // Workers often start with every signal blocked.
  sigset_t Signals;
  sigemptyset(&Signals), sigaddset(&Signals, SIGURG), pthread_sigmask(SIG_UNBLOCK, &Signals, nullptr);
  OfThisThread.start();
  return Own.Run(Own.Argument);
}
} // namespace

extern "C" int pthread_create(pthread_t *Thread, const pthread_attr_t *Attributes, void *(*Run)(void *), void *Argument) noexcept {
  auto Real = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  auto *Given = static_cast<Task *>(malloc(sizeof(Task)));
  if (!Given)
    return EAGAIN;
  *Given = {Run, Argument};
  int Error = Real(Thread, Attributes, runSampled, Given);
  if (Error)
    free(Given);
  return Error;
}

// Another library may get the same addresses.
extern "C" int dlclose(void *Library) noexcept {
  int Result = reinterpret_cast<decltype(&dlclose)>(dlsym(RTLD_NEXT, "dlclose"))(Library);
  KnownCount = 0;
  return Result;
}
