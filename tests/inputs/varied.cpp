// As many kinds of IR as fit in a page, with no headers: exceptions, templates and comdats, vectors,
// atomics, computed gotos, switches, aliases, thread locals, and arguments that passes remove.

struct Guard {
  int *count;
  ~Guard() { --*count; }
};
struct Shape {
  virtual int area() const = 0;
  virtual ~Shape() {}
};
struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
};
struct Wide {
  long parts[5];
};
typedef float Floats __attribute__((vector_size(16)));

void mayThrow(int);
extern "C" int printf(const char *, ...);
thread_local int depth;
static int neverRead;
static int table[64];

template <typename T> T largest(const T *values, int count) {
  T best = values[0];
  for (int i = 1; i < count; i++)
    best = values[i] > best ? values[i] : best;
  return best;
}

__attribute__((noinline)) static long promoted(const long *value, int unused) { return *value * 3; }
__attribute__((noinline)) static long total(Wide wide) { return wide.parts[0] + wide.parts[4]; }

int guarded(int *count, int n) {
  Guard guard{count};
  try {
    mayThrow(n);
  } catch (int code) {
    return code + depth;
  }
  neverRead = n;
  return Square(n).area();
}

extern "C" long mixed(const int *ints, const double *reals, long n) {
  Wide wide = {{n, 1, 2, 3, 4}};
  printf("done\n");
  return largest(ints, n) + long(largest(reals, n)) + promoted(&n, 7) + total(wide);
}
extern "C" long other_name(const int *, const double *, long) __attribute__((alias("mixed")));

int interpret(const unsigned char *code) {
  static void *const handlers[] = {&&add, &&twice, &&stop};
  int value = 0;
  goto *handlers[*code++];
add:
  value += *code++;
  goto *handlers[*code++];
twice:
  value *= 2;
  goto *handlers[*code++];
stop:
  return value;
}

int days(int month) {
  switch (month) {
  case 2: return 28;
  case 4: case 6: return 30;
  case 7: return 31;
  case 9: return 29;
  default: return 0;
  }
}

Floats reverse(Floats v, int *flag) {
  __atomic_fetch_add(flag, 1, __ATOMIC_ACQ_REL);
  asm volatile("# \"quoted\" #-1 %%1" ::: "memory");
  return __builtin_shufflevector(v, v, 3, 2, 1, 0);
}

int fill(int seed, bool odd) {
  for (int i = 0; i < 64; i++)
    if (odd)
      table[i] += seed;
    else
      table[i] ^= i;
  return table[seed & 63];
}
